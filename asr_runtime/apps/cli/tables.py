"""Plain tables that read well on a terminal and in a pipe."""

from collections.abc import Sequence

from asr_runtime.text.scripts import width
from asr_runtime.transcript.writers.text import one_line


def table(rows: Sequence[Sequence[str]]) -> str:
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=True))
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)
