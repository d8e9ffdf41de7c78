"""Revises each span in the light of its neighbours: its language, and the cut before it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from asr_runtime.pipeline.decoding import cuts
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.language import LanguageTracker, with_language_doubt
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.text.words import Words

Result = TypeVar("Result")


class Run(Protocol):
    def __call__(self, work: Callable[[Ensemble], Result], /) -> Result:
        """Gives the work the models, wherever they run, and waits for its result."""


class Revised(NamedTuple):
    result: SpanResult
    ending: Words  # What takes the place of the last word before it, where that cut was mended.


class Reviser:
    """Follows one channel. A result is `pending` until it has been given back, come what may."""

    def __init__(self, run: Run) -> None:
        self.pending: deque[SpanResult] = deque()
        self.tracker = LanguageTracker()
        self._run = run
        self._languages: deque[str | None] = deque()  # Of the first that are pending.
        self._last: SpanResult | None = None  # With words.

    def add(self, results: Iterable[SpanResult]) -> None:
        for result in results:
            self.pending.append(result)
            self._languages += (language for _, language in self.tracker.add(result))

    def take(self, *, finishes: bool = False) -> Iterator[Revised]:
        """Those that nothing later can change, apart from their last word."""
        if finishes:
            self._languages += (language for _, language in self.tracker.finish())
        while self._languages:
            result, language = self.pending[0], self._languages[0]
            if language != result.language:
                result = self._run(partial(Ensemble.in_language, result=result, language=language))
            revised = self._mended(with_language_doubt(result))
            del self.pending[0], self._languages[0]
            yield revised
        if finishes:
            self._last = None

    def _mended(self, result: SpanResult) -> Revised:
        parts, last, ending = list(result.parts), self._last, Words()
        before = None  # The place of `last` among the parts, if it is one of them.
        for at, part in enumerate(parts):
            if last and cuts.needs_mending(last, part):
                ours, theirs = self._run(partial(Ensemble.mend, before=last, after=part))
                parts[at] = part.with_words(theirs)
                if before is None:
                    ending = ours[len(last.attempt.words) - 1 :]
                else:
                    parts[before] = last.with_words(ours)
            if part.attempt.words:
                last, before = parts[at], at
        self._last = last
        return Revised(replace(result, split_into=tuple(parts)), ending)
