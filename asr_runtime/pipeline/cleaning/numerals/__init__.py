"""Writes English numbers as figures. What has more than one reading stays in words.

A phrase is a whole run of number words, and is never converted in part: that is how "nine ninety
nine" would become "nine 99". The libraries for this either do so, or guess at a reading.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from asr_runtime.pipeline.cleaning.numerals.phrases import PARTS, phrases_in
from asr_runtime.pipeline.cleaning.numerals.series import figures_for
from asr_runtime.transcript import Word

CONTEXT_WORDS = 24  # Enough for a card's number and what introduces it.


def with_numerals(words: Sequence[Word], earlier: Sequence[str] = ()) -> list[Word]:
    """`earlier` comes from `context_after`, since a pause can split a number in two."""
    phrases = phrases_in([*earlier, *(word.text for word in words)])
    written: list[Word] = []
    done = 0
    for figure in figures_for(phrases, len(earlier)):
        start, stop = figure.start - len(earlier), figure.stop - len(earlier)
        if start >= 0:
            written += [*words[done:start], _merged(words[start:stop], figure.text)]
            done = stop
    return [*written, *words[done:]]


def context_after(words: Sequence[Word], earlier: Sequence[str]) -> list[str]:
    """The last words that were said. Dots mark the pause, so that no figure spans it."""
    *others, last = (*earlier, *(word.text for word in words))
    return [*others, last + "..." * last[-1:].isalnum()][-CONTEXT_WORDS:]


def _merged(words: Sequence[Word], figure: str) -> Word:
    """It lasts as long as its words, and is as unsure as the least sure of them."""
    first, last = PARTS.match(words[0].text), PARTS.match(words[-1].text)
    assert first
    assert last
    heard = (w.text.strip() if w.alternative is None else w.alternative for w in words)
    return replace(
        min(words, key=attrgetter("probability")),
        text=first["opening"] + figure + last["closing"],
        start=words[0].start,
        end=words[-1].end,
        doubtful=any(word.doubtful for word in words),
        alternative=" ".join(filter(None, heard))
        if any(w.alternative is not None for w in words)
        else None,
    )
