"""Judges whether a span's text can be trusted."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from itertools import pairwise

from asr_runtime.decoding.hypothesis import Hypothesis
from asr_runtime.decoding.loops import loop_period
from asr_runtime.scripts import is_spoken, letters, width

LEAST_CONFIDENCE = math.exp(-1)  # As in Whisper's own decoder.
# Fast speech in a script that takes several tokens for each letter.
MOST_TOKENS_PER_SECOND = 30
# Usual speech has about 15 letters a second.
MOST_LETTERS_PER_SECOND = 35
FEWEST_LETTERS_PER_SECOND = 3
# Speech that no word accounts for, in seconds: a sentence was skipped, or the decoder ended early.
LONGEST_SKIP = 2.5
# A difference this long is no respelling; the first where it is text from the prompt.
PROMPT_LETTERS = 6
PHRASE_LETTERS = 20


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


def is_swayed(prompted: str, plain: str, prompt: str) -> bool:
    """Whether a prompt added its own words or took spoken ones away, not just respelt them."""
    ours, theirs, given = letters(prompted), letters(plain), letters(prompt)
    if not ours or not theirs:
        return ours != theirs
    matches = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    anchors = [Match(0, 0, 0), *(match for match in matches if match.size >= 3), matches[-1]]
    for before, after in pairwise(anchors):
        added, removed = (
            ours[before.a + before.size : after.a],
            theirs[before.b + before.size : after.b],
        )
        shorter, longer = sorted((added, removed), key=_letters_due)
        pieces = (
            longer[at : at + PROMPT_LETTERS] for at in range(len(longer) - PROMPT_LETTERS + 1)
        )
        surplus = _letters_due(longer) - _letters_due(shorter)
        if surplus >= PHRASE_LETTERS or (
            surplus >= PROMPT_LETTERS and any(p in given for p in pieces)
        ):
            return True
    return False


def _letters_due(text: str) -> int:
    """A digit takes as long to say as a short word."""
    return width(text) + 5 * sum(letter.isdigit() for letter in text)
