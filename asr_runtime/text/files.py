"""Reads text files as editors and spreadsheets save them."""

import csv
import io
import logging
import re
from pathlib import Path

from asr_runtime.errors import OptionError, reason

TERM_SEPARATORS = re.compile("[;\t\uff0c\u3001]")

log = logging.getLogger(__name__)


def read_text(path: Path) -> str:
    """The text, with plain newlines."""
    import chardet

    try:
        data = path.read_bytes()
    except OSError as error:
        raise OptionError(f"cannot read {path}: {reason(error)}") from error
    encoding = chardet.detect(
        data.removesuffix(b"\x1a"),  # The end mark of DOS would make a short file look binary.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257"],  # It would win too many lists of Western names.
        max_bytes=len(data) + 1,
    )["encoding"]
    if encoding is None:
        raise OptionError(f"{path} is not text in a known encoding; save it as UTF-8 text or CSV")
    if not encoding.lower().startswith(("utf", "ascii")):  # A few words leave a code page in doubt.
        log.warning(
            "%s was read as %s; if letters come out wrong, save it as UTF-8", path, encoding
        )
    text = data.decode(encoding, "replace").replace("\ufeff", "").rstrip("\x1a")
    return re.sub(r"\r+\n|\r", "\n", text)


def split_terms(text: str) -> list[str]:
    """Terms on lines or between commas. Quotes keep a comma inside a term."""
    lines = io.StringIO(TERM_SEPARATORS.sub(",", text))
    try:
        rows = [next(csv.reader([line], skipinitialspace=True), []) for line in lines]
    except csv.Error as error:
        raise OptionError(f"the hotwords are not a list of terms: {reason(error)}") from error
    return [term for row in rows for cell in row if (term := " ".join(cell.split()))]
