"""What it costs a reader if a line or a cue breaks between two words. Mid-phrase is 1."""

from asr_runtime.text.abbreviations import MAY_LEAD_ON
from asr_runtime.text.function_words import MONTHS, function_words
from asr_runtime.text.numbers import ORDINALS
from asr_runtime.text.phrases import HAN
from asr_runtime.text.scripts import ends_clause, ends_sentence, letters, starts_sentence, word_set
from asr_runtime.transcript.writers.units import Unit

NOTABLE_PAUSE, LONGEST_PAUSE_IN_PHRASE = 0.25, 1.0  # Seconds.
NEVER = 20.0  # Unless there is no other way to keep the limits.
PARTICLES = "的了是在和"
OBJECTS = word_set("me us him them")


def break_cost(before: Unit, after: Unit, following: Unit | None = None) -> float:
    if before.voice != after.voice or before.is_sound or after.is_sound:
        return 0.0
    if _belong_together(before, after):
        return NEVER
    if ends_sentence(before.text):
        return 0.0
    paused = after.start - before.end >= NOTABLE_PAUSE
    if ends_clause(before.text):
        return 0.1 if paused else 0.2
    last, first, words = letters(before.text), letters(after.text), function_words(before.language)
    # A speaker often hesitates after these, which is no place to break.
    if last in words.articles or last in words.prepositions:
        return NEVER
    if any(last in kind for kind in words):
        return 1.5 if paused else 2.0
    if paused:
        return 0.0 if before.ends_segment else 0.35
    if first in OBJECTS:
        return 1.8
    if first in words.coordinators:  # It is a good place between clauses, and bad within a phrase.
        return 0.4 if following and letters(following.text) in words.subjects else 1.3
    if first in words.subordinators or first in words.subjects:
        return 0.5
    if first in words.prepositions:
        return 0.8
    if _is_fragment(before) or _is_fragment(after):
        return 1.6
    # In any language, a short word is likely to lean too.
    return 1.3 if len(before.text.strip()) <= 3 and after.text.startswith(" ") else 1.0


def _is_fragment(unit: Unit) -> bool:
    """A Chinese phrase of one character is often half of a word."""
    return len(unit.text) == 1 and bool(HAN.match(unit.text)) and unit.text not in PARTICLES


def _belong_together(before: Unit, after: Unit) -> bool:
    """As an abbreviation and its name do, or the parts of a name or of a date."""
    last, first = before.text.strip(), after.text.strip()
    if last.endswith(".") and not starts_sentence(first, last):
        may_lead_on = MAY_LEAD_ON.fullmatch(last) or last[0].isdigit()
        is_near = after.start - before.end < LONGEST_PAUSE_IN_PHRASE
        return not ends_sentence(last) or bool(may_lead_on and is_near)
    if last.endswith(","):  # "May 5, 2020".
        return last[0].isdigit() and len(last) <= len("25th,") and _is_year(first)
    if not last[-1].isalnum():
        return False
    is_name = last[0].isupper() and first[0].isupper() and "I" not in (last, first.split("'")[0])
    is_date = _is_month(last) and (_is_day(first) or _is_year(first) or first in ("the", "de"))
    return is_name or is_date or (_is_day(last) and (_is_month(first) or first in ("of", "de")))


def _is_month(word: str) -> bool:
    return letters(word) in MONTHS and word not in ("may", "march")


def _is_day(word: str) -> bool:
    return (word[0].isdigit() and len(letters(word)) <= len("25th")) or letters(word) in ORDINALS


def _is_year(word: str) -> bool:
    return len(digits := letters(word)) == len("2020") and digits.isdigit()
