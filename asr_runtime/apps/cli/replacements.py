"""Reads the table of `--replace` as editors and spreadsheets save it, and shows its breaks."""

import csv
import io
import re
from pathlib import Path

from asr_runtime.apps.cli.shell import say
from asr_runtime.errors import OptionError
from asr_runtime.options.replacements import check_replacements
from asr_runtime.text.files import read_text
from asr_runtime.text.scripts import word_set
from asr_runtime.transcript import Segment
from asr_runtime.transcript.writers.text import label, one_line

Rows = dict[int, list[str]]  # By line.

DELIMITERS = "\t,;"
# Taken for a replacement, a header such as "from, to" would spoil every transcript.
HEADINGS = (
    word_set("from find search heard misheard spoken wrong old original before source phrase"),
    word_set("to replace replacement with written right correct correction new after target"),
)
REMARK = re.compile(r"^(?:# .*|\"?sep=.\"?)$", re.MULTILINE)
ESCAPES = {"\\n": "\n", "\\\\": "\\"}


def read_replacements(path: Path, encoding: str | None) -> dict[str, str]:
    text = REMARK.sub("", read_text(path, encoding))
    rows = max((_rows(text, each) for each in DELIMITERS), key=_fit)
    table: dict[str, str] = {}
    for line, cells in _under_header(rows).items():
        if len(cells) < 2 or not cells[0] or any(cells[2:]):
            raise OptionError(
                f"{path}, line {line}: {' | '.join(cells)!r:.60} is not two columns; give a phrase "
                "and its replacement, with a tab or a comma between them"
            )
        new = re.sub(r"\\[n\\]", lambda escape: ESCAPES[escape[0]], cells[1])
        if table.setdefault(cells[0], new) != new:
            raise OptionError(f"{path}, line {line}: {cells[0]!r:.40} has two replacements")
    if not table:
        say(f"warning: the table of replacements {path} is empty")
    return check_replacements("replacements", table)


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        found = [(reader.line_num, row) for row in reader]
    except csv.Error:  # A quotation mark that quotes no cell is text.
        found = [(at, line.split(delimiter)) for at, line in enumerate(text.split("\n"), 1)]
    rows = {line: [cell.strip(" \t\xa0") for cell in cells] for line, cells in found}
    rows = {line: cells for line, cells in rows.items() if any(cells)}
    margin = min(
        (next(at for at, c in enumerate(cells) if c) for cells in rows.values()), default=0
    )
    return {line: cells[margin:] for line, cells in rows.items()}


def _fit(rows: Rows) -> tuple[int, int]:
    """How many have two cells with text, and how many have two at all."""
    pairs = [cells for cells in rows.values() if len(cells) > 1]
    return sum(all(cells[:2]) for cells in pairs), len(pairs)


def _under_header(rows: Rows) -> Rows:
    """The two columns that a header names, or all if there is none."""
    first = next((line for line, cells in rows.items() if len([*filter(None, cells)]) > 1), 0)
    names = [{*re.split(r"[\s_]+", cell.lower())} - {"text"} for cell in rows.get(first, ())]
    columns = [at for known in HEADINGS for at, own in enumerate(names) if own and own <= known]
    if len(columns) != 2 or not (
        names[columns[0]] <= HEADINGS[0] and names[columns[1]] <= HEADINGS[1]
    ):
        return rows
    below = ((line, cells) for line, cells in rows.items() if line > first)
    return {line: [cells[at] for at in columns if at < len(cells)] for line, cells in below}


def caption(final: Segment) -> str:
    """A question mark follows the speaker of a doubtful one."""
    speaker = final.speaker and final.speaker + "?" * final.doubtful
    return label(speaker) + as_lines(final.text)


def as_lines(text: str) -> str:
    """For a final that begins and ends a line anyway, and may have had breaks put in it."""
    return "\n".join(map(one_line, text.removeprefix("\n").removesuffix("\n").split("\n")))
