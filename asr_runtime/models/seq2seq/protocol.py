"""All that a search knows of a model's graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from asr_runtime.models.seq2seq.family import Window
from asr_runtime.support.tensors import Floats, Ints


class Shortlist(NamedTuple):
    """Each position's likeliest tokens, the best first, once the family's own are suppressed."""

    tokens: Ints
    logprobs: Floats


class Step:
    """The results for each scored position. They hold until the next advance."""

    def __init__(
        self,
        logits: Floats | Callable[[], Floats],
        alignment: Floats | None = None,
        shortlist: Shortlist | None = None,
    ) -> None:
        """Logits that are costly to get come as a function, which is called only if needed."""
        self._logits = logits
        self.alignment = alignment  # [scored, frames]; None where the graphs do not give it.
        self.shortlist = shortlist

    @property
    def logits(self) -> Floats:  # [scored, vocabulary]
        if not isinstance(self._logits, np.ndarray):
            self._logits = self._logits()
        return self._logits

    def row_alignment(self, row: int) -> Floats | None:
        return None if self.alignment is None else self.alignment[row]

    def at(self, index: int, frames: int | None = None) -> Step:
        return self.part(slice(index, index + 1), frames)

    def part(self, rows: slice, frames: int | None) -> Step:
        best = self.shortlist
        return Step(
            lambda: self.logits[rows],
            None if self.alignment is None else self.alignment[rows, :frames],
            best and Shortlist(best.tokens[rows], best.logprobs[rows]),
        )

    def copy(self) -> Step:
        return Step.joined([self])

    @staticmethod
    def joined(steps: Sequence[Step]) -> Step:
        alignments = [step.alignment for step in steps if step.alignment is not None]
        logits = np.concatenate([step.logits for step in steps])
        return Step(logits, np.concatenate(alignments) if alignments else None)


class Decoder(Protocol):
    """Token sequences of equal length, one in each row, over one window. It starts with one row."""

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        """Append one token to every row, or several to a single row, and score what follows.

        `scored` is how many of each row's last positions are scored.
        """

    def reorder(self, parents: Sequence[int]) -> None:
        """Make row i a copy of the present row parents[i]. The number of rows may change."""

    def rewind(self, length: int) -> None:
        """Keep only the first row, and only its first `length` tokens."""


class Engine(Protocol):
    aligns: bool  # Whether its steps come with an alignment.
    folds: bool  # Whether it takes windows that are not exact.

    def start(self, window: Window, rows: int) -> AbstractContextManager[Decoder]:
        """Encode the window and lease the cache for up to `rows` rows until the block ends."""


class DecoderBatch(Protocol):
    """Token sequences of any lengths, each over a window of its own. It starts with no rows."""

    def place(self, row: int, window: Window) -> None:
        """Encode the window for the row after the last one in use."""

    def alone(self, row: int) -> Decoder:
        """A decoder of one row that writes this row's tokens anew. It holds until its row moves."""

    def advance(self, tokens: Sequence[int], lengths: Sequence[int]) -> Step:
        """Append one token to every row, which holds that many so far."""

    def leave(self, row: int, lengths: Sequence[int]) -> None:
        """The last row takes this one's place."""


@runtime_checkable
class BatchingEngine(Engine, Protocol):
    """A row's scores in one of its batches are those that it has by itself, but for rounding."""

    batch_rows: int  # The most that a batch holds.

    def start_batch(self) -> AbstractContextManager[DecoderBatch]: ...


def advance_in_pieces(
    advance: Callable[..., Step], tokens: Sequence[int], scored: int, first: int, later: int = 1
) -> Step:
    """For graphs that take at most `first` tokens of a row in this call, and `later` after it."""
    steps = []
    for start, end in pairwise([0, *range(first, len(tokens), later), len(tokens)]):
        wanted = min(end - (len(tokens) - scored), end - start)
        step = advance([tokens[start:end]], scored=max(wanted, 1))
        if wanted > 0:
            steps.append(step.copy())
    return Step.joined(steps)
