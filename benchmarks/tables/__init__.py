"""The tables of docs/benchmarks.md. Each module's `measure` gives a header, and then the rows."""

from collections.abc import Iterator

Rows = Iterator[tuple[str, ...]]
