"""Refuses the text of another recording, and says where the two differ at length."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from asr_runtime.errors import OtherText
from asr_runtime.pipeline.aligning.gaps import length_of
from asr_runtime.pipeline.aligning.hearing import HeardWord
from asr_runtime.pipeline.aligning.matching import PASSAGE
from asr_runtime.pipeline.aligning.placing import Placement
from asr_runtime.pipeline.assembly.segments import SEGMENT_PAUSE
from asr_runtime.pipeline.decoding.result import warning
from asr_runtime.text.scripts import joined
from asr_runtime.transcript import Word

LEAST_SHARED = 0.3  # Of the text or the speech, whichever is shorter.
FEWEST_JUDGED = 15  # Letters. A shorter text may be wholly misheard.
MOST_WARNINGS = 20


def check_belongs(placement: Placement, heard: Sequence[HeardWord]) -> None:
    if not heard:
        raise OtherText("no speech was found in the recording, so the text cannot be timed")
    placed = [each for own in placement.words for each in own]
    letters = sum(length_of(each.word.text) for each in placed)
    is_brief = letters < FEWEST_JUDGED and all(each.is_heard for each in placed)
    if not is_brief and share_in_common([each.word for each in placed], heard) < LEAST_SHARED:
        said = joined(word.text.strip() for word in heard[:12])
        raise OtherText(
            f"the text is not what is said in this recording, which begins {said!r:.80}; "
            "check that they belong together and are in the same language"
        )


def share_in_common(words: Sequence[Word], heard: Sequence[HeardWord]) -> float:
    """Only runs of words count, and longer ones where a short side has many places to fit."""
    less, more = sorted(sum(length_of(word.text) for word in side) for side in (words, heard))
    shortest = min(2 + round(math.log10(more / max(less, 1))), len(words))
    runs: list[list[Word]] = [[]]
    for word in words:
        if word.doubtful or (runs[-1] and word.start - runs[-1][-1].end > 3 * SEGMENT_PAUSE):
            runs.append([])
        runs[-1] += [word] * (not word.doubtful)
    shared = sum(length_of(word.text) for run in runs if len(run) >= shortest for word in run)
    return shared / less if less else 0.0


def differences(placement: Placement) -> list[str]:
    found = [text for _, text in sorted(_differences(placement))]
    if more := found[MOST_WARNINGS:]:
        found[MOST_WARNINGS:] = [f"the text and the speech differ in {len(more)} more places"]
    return found


def _differences(placement: Placement) -> Iterator[tuple[float, str]]:
    words = (each.word for own in placement.words for each in own)
    for is_missing, group in groupby(words, lambda word: word.doubtful):
        if is_missing and len(run := [*group]) >= PASSAGE:
            problem = f"{len(run)} words of the text were not found, from {_opening(run)}"
            yield run[0].start, warning(run[0].start, run[-1].end, problem)
    for speech in placement.unwritten:
        if len(said := [word for word in speech if word.text]) >= PASSAGE:
            problem = f"speech that is not in the text, from {_opening(said)}"
            yield said[0].start, warning(said[0].start, said[-1].end, problem)


def _opening(words: Sequence[Word | HeardWord]) -> str:
    return repr(joined(word.text.strip() for word in words[:5])[:60])
