"""Writes English numbers as figures. What has more than one reading stays in words.

A phrase is a whole run of number words, and is never converted in part: that is how "nine ninety
nine" would become "nine 99". The libraries for this either do so, or guess at a reading.
"""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from asr_runtime.pipeline.cleaning.numerals.phrases import phrases_in
from asr_runtime.pipeline.cleaning.numerals.series import figures_for
from asr_runtime.pipeline.cleaning.tokens import with_forms
from asr_runtime.transcript import Word

CONTEXT_WORDS = 24  # Enough for a card's number and what introduces it.
YEAR = re.compile(r"(?<![\w$€£.,-])(?:19|20)\d\d(?![\w%-]|[.,]\d)")


class Earlier(NamedTuple):
    """What a speaker has said so far."""

    words: Sequence[str] = ()  # The last few, since a pause can split a number in two.
    years: frozenset[int] = frozenset()  # Those that stand in figures.


def with_numerals(
    words: Sequence[Word], earlier: Earlier | None = None, pauses: Container[int] = ()
) -> tuple[list[Word], Earlier]:
    """No figure spans the pause after one of those words, which dots mark."""
    said, years = earlier or Earlier()
    texts = [
        word.text + "..." * (word.text[-1:].isalnum() and (at in pauses or at == len(words) - 1))
        for at, word in enumerate(words)
    ]
    # The very end is no pause until something follows it.
    phrases = [*phrases_in([*said, *texts[:-1], *(word.text for word in words[-1:])])]
    years |= _years_in(texts)
    years |= _years_in([figure.text for figure in figures_for(phrases, len(said), years)])
    figures = (each for each in figures_for(phrases, len(said), years) if each.start >= len(said))
    own = (f._replace(start=f.start - len(said), stop=f.stop - len(said)) for f in figures)
    return with_forms(words, own), Earlier([*said, *texts][-CONTEXT_WORDS:], years)


def _years_in(texts: Sequence[str]) -> set[int]:
    return {*map(int, YEAR.findall(" ".join(texts)))}
