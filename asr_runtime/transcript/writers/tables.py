"""Tables for spreadsheets. Times are whole milliseconds, which no locale can misread."""

import csv
import io
import re
from collections.abc import Callable

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.text import one_line

FORMULA = ("=", "+", "-", "@")
# What a spreadsheet would turn into a number, a date, a time or a truth value, and so change.
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
)
VALUE = re.compile(rf"true|false|(?=\D*\d)(?:[\d\W]|{MONTH}|[ap]m?|e)+", re.IGNORECASE)
PLAIN_NUMBER = re.compile(r"0|[1-9]\d{0,10}")  # It is shown as it is written.
LONGEST_VALUE = 40  # Characters.


def to_tsv(transcript: Transcript) -> str:
    return "".join("\t".join(row) + "\n" for row in _rows(transcript, _tsv_cell))


def to_csv(transcript: Transcript) -> str:
    csv.writer(table := io.StringIO(), lineterminator="\n").writerows(_rows(transcript, _csv_cell))
    return table.getvalue()


def _rows(transcript: Transcript, cell: Callable[[str], str]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("start", "end", "speaker", "text")]
    for segment in transcript.segments:
        if text := one_line(segment.text).strip():
            times = (str(round(seconds * 1000)) for seconds in (segment.start, segment.end))
            rows.append((*times, cell(one_line(segment.speaker or "").strip()), cell(text)))
    has_speakers = any(segment.speaker is not None for segment in transcript.segments)
    return rows if has_speakers else [row[:2] + row[3:] for row in rows]


def _tsv_cell(text: str) -> str:
    if text.startswith('"'):  # Readers would take it for quoting.
        return '"{}"'.format(text.replace('"', '""'))
    return f"'{text}" if text.startswith(FORMULA) else text


def _csv_cell(text: str) -> str:
    is_value = len(text) <= LONGEST_VALUE and VALUE.fullmatch(text)
    is_changed = text.startswith(FORMULA) or (is_value and not PLAIN_NUMBER.fullmatch(text))
    return f"'{text}" if is_changed else text
