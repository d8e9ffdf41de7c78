"""Reads text files as editors and spreadsheets save them."""

import codecs
import csv
import io
import re
from pathlib import Path

from asr_runtime.errors import OptionError, reason

# UTF-32's marks come first, because one of them begins with one of UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Other code pages read as Western give runs of accented letters, or capitals and symbols in words.
NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[a-z][\xc0-\xde\u017d\u0160\xa1-\xa9\xb3\xb9][a-z]")
TERM_SEPARATORS = re.compile("[;\t\uff0c\u3001]")


def read_text(path: Path) -> str:
    """The text, with plain newlines."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise OptionError(f"cannot read {path}: {reason(error)}") from error
    text = _decode(data)
    if text is None:
        raise OptionError(f"{path} is not text in a known encoding; save it as UTF-8 text or CSV")
    return re.sub(r"\r+\n|\r", "\n", text.replace("\ufeff", "").rstrip("\x1a"))


def _decode(data: bytes) -> str | None:
    encoding = next((name for mark, name in MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in data:  # UTF-16 without a mark has zeros on one side.
        encoding = "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")  # What Western Windows calls ANSI.
        if "\ufffd" in text or NOT_WESTERN.search(text):
            return None
    return None if "\0" in text else text


def split_terms(text: str) -> list[str]:
    """Terms on lines or between commas. Quotes keep a comma inside a term."""
    lines = io.StringIO(TERM_SEPARATORS.sub(",", text))
    try:
        rows = [next(csv.reader([line], skipinitialspace=True), []) for line in lines]
    except csv.Error as error:
        raise OptionError(f"the hotwords are not a list of terms: {reason(error)}") from error
    return [term for row in rows for cell in row if (term := " ".join(cell.split()))]
