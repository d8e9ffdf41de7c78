"""Judges from a speaker's last words how long a silence must be to end the turn."""

import math
import re
from enum import Enum, auto

from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.live.phrasing import ANSWERS, GREETING, LEANING, MAY_LEAN, MISHEARD_TO
from asr_runtime.text.digits import ends_in_number
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import CLOSERS, QUESTION_MARKS, ends_sentence, letters
from asr_runtime.text.words import Words, without_sentence_end

SURE_STOP = math.log(0.8)
LONGEST_BRIEF = 2  # Words.
SPELLING = re.compile(r"(?:[A-Z][.-])*[A-Z][.,]?")
ELLIPSES = ("..", "\u2026")


class Ending(Enum):
    COMPLETE = auto()
    BRIEF = auto()  # Such as "Savings", whose punctuation says little.
    UNCLEAR = auto()
    UNFINISHED = auto()


def waits(pause: float) -> dict[Ending, float]:
    """The seconds of silence that end a turn."""
    return {
        Ending.COMPLETE: max(0.8 * pause, pause - 0.4),
        Ending.BRIEF: pause + 0.2,
        Ending.UNCLEAR: pause + 0.9,
        Ending.UNFINISHED: pause + 1.5,
    }


def ending_of(result: SpanResult) -> Ending:
    if not (words := result.attempt.words):
        return Ending.BRIEF
    last, said = words[-1].text.strip(), " ".join(letters(word.text) for word in words)
    has_stop = ends_sentence(last) and not last.endswith(ELLIPSES)
    is_sure = has_stop and words[-1].logprobs[-1] >= SURE_STOP
    if SPELLING.fullmatch(last) or (ends_in_number(words) and not (is_sure and _is_pronoun(words))):
        return Ending.UNFINISHED
    if MISHEARD_TO.search(said):
        return Ending.UNCLEAR
    if last.rstrip(CLOSERS).endswith(QUESTION_MARKS):
        return Ending.UNCLEAR if result.is_open else Ending.COMPLETE
    if has_stop and ANSWERS.fullmatch(said):
        return Ending.COMPLETE
    if _leans(result) or (letters(last) in MAY_LEAN and not is_sure):
        return Ending.UNFINISHED
    if greeting := GREETING.fullmatch(said):
        return Ending.UNFINISHED if greeting["introduction"] else Ending.UNCLEAR
    if is_sure:
        return Ending.COMPLETE
    if len(words) <= LONGEST_BRIEF and (has_stop or last[-1].isalnum()):
        return Ending.BRIEF
    return Ending.UNCLEAR if has_stop else Ending.UNFINISHED


def without_false_stop(result: SpanResult) -> SpanResult:
    """Models close whatever they are given, even with "of the"."""
    words = result.attempt.words
    if not (words and words[-1].text.endswith(".") and _leans(result)):
        return result
    return result.with_words((*words[:-1], without_sentence_end(words[-1])))


def _leans(result: SpanResult) -> bool:
    last, language = result.attempt.words[-1].text, result.language or "en"
    if last.isupper():  # Plan A, or the ER.
        return False
    is_word = letters(last) in ("er", "um") and language != "en"
    is_filler = may_be_filler(last) and not (is_word or ANSWERS.fullmatch(letters(last)))
    return is_filler or letters(last) in LEANING.get(language, ())


def _is_pronoun(words: Words) -> bool:
    """As in "a new one"."""
    return letters(words[-1].text) == "one" and len(words) > 2 and not ends_in_number(words[:-1])
