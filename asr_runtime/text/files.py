"""Reads text files as editors and spreadsheets save them."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TypeAlias

from asr_runtime.errors import OptionError, reason

TERM_SEPARATORS = re.compile("[;\t\uff0c\u3001]")
NON_ASCII_WORD = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f][^\x00-@\[-`{-\x7f]{0,12}")
WINDOWS_CODE_PAGES = ("cp125", "cp932", "cp949", "gb", "big5")  # A message offers these first.
MOST_READINGS_SHOWN = 5

Decode: TypeAlias = Callable[[bytes, str, str | None], str]  # From bytes, a name and an encoding.


def read_text(path: Path, encoding: str | None = None, decode: Decode | None = None) -> str:
    """The text, with plain newlines. `encoding` is that of a file which is not in Unicode."""
    try:
        return (decode or decode_text)(path.read_bytes(), str(path), encoding)
    except OSError as error:
        raise OptionError(f"cannot read {path}: {reason(error)}") from error


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """Nothing is guessed: a few names can be read in many code pages, and differently in each."""
    import chardet

    body = data.removesuffix(b"\x1a")  # The end mark of DOS.
    found = chardet.detect_all(body, max_bytes=len(data) + 1, compat_names=False)
    likely = [each["encoding"] for each in found if each["encoding"]]
    readings = _readings(data, likely)
    if encoding:
        named = _readings(data, [encoding])
        unicode = {codec: text for codec, text in readings.items() if codec.startswith("utf")}
        # Text in a code page of two-byte characters can be valid UTF-8 too, of the same length.
        rivals = {codec: text for codec, text in named.items() if not codec.startswith("utf")}
        is_tie = [*map(len, rivals.values())] == [*map(len, unicode.values())]
        readings = (rivals | unicode if is_tie else unicode) or named
    if not readings:
        raise OptionError(
            f"{name} is not text in {encoding or 'a known encoding'}; "
            "save it as UTF-8, or name its encoding with --encoding"
        )
    text, *others = {*readings.values()}
    if others:
        raise OptionError(
            f"{name} can be read in several ways, such as {_examples(readings)}; "
            "save it as UTF-8, or name its encoding with --encoding"
        )
    return with_plain_newlines(text)


def with_plain_newlines(text: str) -> str:
    """And without the marks that Windows and DOS put at a file's ends."""
    return re.sub(r"\r+\n|\r", "\n", text.replace("\ufeff", "").rstrip("\x1a"))


def check_encoding(name: str) -> str:
    """Gives the name by which Python knows it."""
    try:
        "a".encode(name)  # Unlike a look-up, this refuses codecs such as base64.
    except (LookupError, ValueError):
        raise OptionError(
            f"there is no encoding {name!r:.40}; use a name such as cp1252, cp1250 or gbk"
        ) from None
    return codecs.lookup(name).name


def _readings(data: bytes, encodings: list[str]) -> dict[str, str]:
    readings = {}
    for encoding in encodings:
        with suppress(UnicodeError):
            readings[encoding] = data.decode(encoding)
    return readings


def _examples(readings: Mapping[str, str]) -> str:
    """The first word on which the likeliest differ, as each reads it."""
    usual = [codec for codec in readings if codec.startswith(WINDOWS_CODE_PAGES)]
    shown = usual if len({readings[codec] for codec in usual}) > 1 else list(readings)
    words = zip_longest(*(NON_ASCII_WORD.finditer(readings[codec]) for codec in shown))
    rows = ([match[0] if match else "" for match in row] for row in words)
    examples: dict[str, str] = {}
    for codec, word in zip(shown, next((row for row in rows if len({*row}) > 1), ()), strict=False):
        examples.setdefault(word, f"{word!r} in {codec}")
    return " or ".join([*examples.values()][:MOST_READINGS_SHOWN]) or " or ".join(shown)


def split_terms(text: str) -> list[str]:
    """Terms on lines or between commas. Quotes keep a comma inside a term."""
    lines = io.StringIO(TERM_SEPARATORS.sub(",", text))
    try:
        rows = [next(csv.reader([line], skipinitialspace=True), []) for line in lines]
    except csv.Error as error:
        raise OptionError(f"the hotwords are not a list of terms: {reason(error)}") from error
    return [term for row in rows for cell in row if (term := " ".join(cell.split()))]
