"""Decides when a live word is unlikely to change any more."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from asr_runtime.model import TimedWord
from asr_runtime.text.scripts import letters

FEWEST_AGREEING = 3
# The more that has been heard after a word, the less sure of it the model need be. A doubted word
# never settles, since the final's closer search often corrects it.
LAGS, EARLY_CERTAINTY = (0.3, 1.0), 0.95
PAUSE_WORTH = 0.2  # Seconds of lag. Silence shows that the word is whole.


class Guess(NamedTuple):
    word: TimedWord
    agreeing: int = 1  # How many hypotheses in a row have had it.


def revised(before: Sequence[Guess], words: Sequence[TimedWord]) -> list[Guess]:
    """Case and punctuation aside, since they change long after a word is known."""
    old, new = [letters(guess.word.text) for guess in before], [letters(w.text) for w in words]
    guesses = [Guess(word) for word in words]
    for first, at, size in SequenceMatcher(None, old, new, False).get_matching_blocks():
        for step in range(size):
            guesses[at + step] = Guess(words[at + step], before[first + step].agreeing + 1)
    return guesses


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
