"""Loads a tokenizer, quickly."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from asr_runtime.errors import DamagedFile, reason

# The order in which the library writes the file.
USUAL_START = re.compile(rb'"added_tokens":.*?"decoder":.*?"vocab":.*?"merges":\s*\[', re.DOTALL)
USUAL_END = re.compile(rb"\]\s*\}\s*\}\s*$")


def read_tokenizer(path: Path) -> tuple[Tokenizer, Callable[[], Tokenizer]]:
    """One that can only decode, and a function that gives the whole one.

    Only prompts and hotwords need the merges, and the library cannot skip them. Cutting them out
    saves 25 ms of a start for Whisper and 55 ms for Moonshine, and 4 MB for each.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DamagedFile.at(path, reason(error)) from error

    @cache
    def whole() -> Tokenizer:
        try:
            return Tokenizer.from_buffer(data)
        except Exception as error:  # tokenizers raises nothing narrower.
            raise DamagedFile.at(path, reason(error)) from error

    if USUAL_END.search(data[-40:]) and (start := USUAL_START.search(data)):
        with suppress(Exception):
            return Tokenizer.from_buffer(data[: start.end()] + b"]}}"), whole
    return whole(), whole


def from_merges(vocabulary: Path, merges: Path, added: Mapping[str, int]) -> Tokenizer:
    """From the byte-level files that transformers 4 saves for Whisper."""
    try:
        numbers, pairs = models.BPE.read_file(str(vocabulary), str(merges))
        tokenizer = Tokenizer(models.BPE({**numbers, **added}, pairs))
    except Exception as error:  # tokenizers raises nothing narrower.
        raise DamagedFile.at(vocabulary, f"or else {merges.name} is: {reason(error)}") from error
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    controls = [piece for piece in {**numbers, **added} if re.fullmatch(r"<\|.+\|>", piece)]
    tokenizer.add_special_tokens(controls)
    tokenizer.add_tokens([piece for piece in added if not piece.startswith("<|")])
    return tokenizer


def read_pieces(path: Path) -> tuple[Tokenizer, Callable[[], Tokenizer]]:
    """From a SentencePiece vocabulary with a piece and its number on each line."""
    try:
        lines = (line.rsplit(" ", 1) for line in path.read_text("utf-8-sig").split("\n") if line)
        numbers = {piece: int(number) for piece, number in lines}
    except (OSError, ValueError) as error:
        raise DamagedFile.at(path, "it should have a piece and its number on each line") from error
    # A piece's number is also the rank of the merges that make it.
    cuts = (
        (p[:at], p[at:])
        for p in sorted(numbers, key=numbers.__getitem__)
        for at in range(1, len(p))
    )
    merges = [(left, right) for left, right in cuts if left in numbers and right in numbers]
    tokenizer = Tokenizer(models.BPE(numbers, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens([piece for piece in numbers if re.fullmatch("<.+>", piece)])
    return tokenizer, lambda: tokenizer
