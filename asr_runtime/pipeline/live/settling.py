"""Decides when a live word is unlikely to change any more."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from asr_runtime.text.alignment import align
from asr_runtime.text.words import TimedWord, texts_of

FEWEST_AGREEING = 3
# The more that has been heard after a word, the less sure of it the model need be. A doubted word
# never settles, since the final's closer search often corrects it. Settling 0.2 to 0.6 s
# sooner doubled the words that finals correct.
LAGS, EARLY_CERTAINTY = (0.3, 1.0), 0.95
PAUSE_WORTH = 0.2  # Seconds of lag. Silence shows that the word is whole.


class Guess(NamedTuple):
    word: TimedWord
    agreeing: int = 1  # How many hypotheses in a row have had it.


def revised(before: Sequence[Guess], words: Sequence[TimedWord]) -> list[Guess]:
    """Case and punctuation aside, since they change long after a word is known."""
    earlier = align(texts_of(words), texts_of(guess.word for guess in before))
    return [
        Guess(word, before[earlier[at]].agreeing + 1 if at in earlier else 1)
        for at, word in enumerate(words)
    ]


def count_settled(
    guesses: Sequence[Guess], edge: float, certainty: float, *, is_paused: bool
) -> int:
    """How many, from the first. `edge` is the time up to which the model has heard.

    `certainty` is what a word needs once it lies well behind that.
    """
    heard = edge + PAUSE_WORTH * is_paused

    def is_settled(guess: Guess) -> bool:
        needed = np.interp(heard - guess.word.end, LAGS, (EARLY_CERTAINTY, certainty), left=np.inf)
        return bool(guess.agreeing >= FEWEST_AGREEING and guess.word.certainty >= needed)

    return len([*takewhile(is_settled, guesses)])
