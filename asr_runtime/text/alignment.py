"""Matches two versions of what was said, without regard to case and punctuation."""

from collections.abc import Sequence

from asr_runtime.text.scripts import letters


def align(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """For each of our words that they have too, its place among theirs. Both are in order."""
    from rapidfuzz.distance import LCSseq  # Slow to import, and a short clip seldom needs it.

    blocks = LCSseq.opcodes([*map(letters, ours)], [*map(letters, theirs)]).as_matching_blocks()
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}


def count_covered(known: Sequence[str], words: Sequence[str]) -> int:
    """How many of the words the known ones stand for, though some may be written otherwise."""
    ours, theirs = max(align(known, words).items(), default=(0, 0))
    return len(known) + theirs - ours
