"""Judges whether a span's text can be trusted."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from asr_runtime.decoding.hypothesis import Hypothesis
from asr_runtime.decoding.loops import loop_period
from asr_runtime.scripts import is_spoken, width

LEAST_CONFIDENCE = math.exp(-1)  # As in Whisper's own decoder.
# Fast speech in a script that takes several tokens for each letter.
MOST_TOKENS_PER_SECOND = 30
# Usual speech has about 15 letters a second.
MOST_LETTERS_PER_SECOND = 35
FEWEST_LETTERS_PER_SECOND = 3
# Speech that no word accounts for, in seconds: a sentence was skipped, or the decoder ended early.
LONGEST_SKIP = 2.5
# Below this confidence, the model's own belief that nobody speaks is looked at.
SURE_OF_SPEECH = 0.7
NO_SPEECH = 0.6
ECHO_LETTERS = 16


class Fault(enum.Enum):
    """The least harmful first. The values complete "the text here …"."""

    UNSURE = "has low confidence"
    TOO_LONG = "is too long for the speech"
    TOO_SHORT = "may be missing words"
    CUT_OFF = "reached the model's length limit"
    LOOP = "began to repeat itself, and was trimmed"

    @property
    def harm(self) -> int:
        return list(Fault).index(self)


def token_limit(seconds: float) -> int:
    return round((seconds + 1) * MOST_TOKENS_PER_SECOND)


def find_fault(
    hypothesis: Hypothesis, text: str, seconds: float, speech_per_word: Sequence[tuple[str, float]]
) -> Fault | None:
    """`speech_per_word` pairs each word with the seconds of detected speech that fall to it."""
    if not hypothesis.ended:
        return Fault.LOOP if loop_period(hypothesis) else Fault.CUT_OFF
    if width(text) > (seconds + 1) * MOST_LETTERS_PER_SECOND:
        return Fault.TOO_LONG
    spoken = sum(heard for _, heard in speech_per_word)
    if _letters_due(text) < (spoken - LONGEST_SKIP) * FEWEST_LETTERS_PER_SECOND or any(
        heard > LONGEST_SKIP + _letters_due(word) / 10 for word, heard in speech_per_word
    ):
        return Fault.TOO_SHORT
    return Fault.UNSURE if is_spoken(text) and hypothesis.confidence < LEAST_CONFIDENCE else None


def echoes(text: str, prompt: str) -> bool:
    """Whether the text repeats part of the prompt, which it may also do because it was said."""
    said, given = _letters(text), _letters(prompt)
    size = min(ECHO_LETTERS, len(said), len(given))
    return bool(size) and any(said[at : at + size] in given for at in range(len(said) - size + 1))


def is_supported(text: str, unprompted: str) -> bool:
    """Whether the same speech without the prompt gives much the same letters, and as many."""
    said, heard = _letters(text), _letters(unprompted)
    alike = SequenceMatcher(None, said, heard, autojunk=False).ratio() >= 0.5
    return alike and abs(len(said) - len(heard)) < ECHO_LETTERS


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())


def _letters_due(text: str) -> int:
    """A digit takes as long to say as a short word."""
    return width(text) + 5 * sum(letter.isdigit() for letter in text)
