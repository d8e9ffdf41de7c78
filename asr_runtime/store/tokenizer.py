"""Reads a tokenizer in any of the forms that models come with.

Only prompts and hotwords need its merges, and the library cannot skip them. So a build writes a
copy without them, the detokenizer, which saves 30 ms of a start for Whisper and 65 for Moonshine.
"""

import json
import re
import zlib
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from asr_runtime.errors import DamagedFile, reason


def read_tokenizer(path: Path) -> tuple[Tokenizer, Callable[[], Tokenizer]]:
    """One that may only be able to decode, and a function that gives the whole one."""
    data = _read(path)
    whole = cache(partial(_parse, data, path))
    quick = path.with_name(_detokenizer_name(data))
    return _parse(_read(quick), quick) if quick.exists() else whole(), whole


def write_detokenizer(path: Path) -> None:
    """Beside the tokenizer at `path`."""
    fields = json.loads(data := path.read_bytes())
    fields["model"]["merges"] = []
    path.with_name(_detokenizer_name(data)).write_text(json.dumps(fields), "utf-8")


def _detokenizer_name(tokenizer: bytes) -> str:
    """By its checksum, so that an edited tokenizer is never decoded by a stale copy."""
    return f"detokenizer-{zlib.crc32(tokenizer):08x}.json"


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DamagedFile.at(path, reason(error)) from error


def _parse(data: bytes, path: Path) -> Tokenizer:
    try:
        return Tokenizer.from_buffer(data)
    except Exception as error:  # tokenizers raises nothing narrower.
        raise DamagedFile.at(path, reason(error)) from error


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
