"""What it costs a reader if a line or a cue breaks between two words. Mid-phrase is 1."""

from asr_runtime.text.scripts import ends_clause, ends_sentence, letters
from asr_runtime.transcript.writers.units import Unit

NOTABLE_PAUSE = 0.25  # Seconds.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English, and then the commonest of German, French, Spanish, Portuguese and Italian.
SUBJECTS = _words("i we he she they im ive youre theyre weve ich wir je nous ils")
OBJECTS = _words("me us him them")
COORDINATORS = _words("and or und oder et ou y e")
SUBORDINATORS = _words(
    "but because since although while when where which who if unless until whether "
    "aber dass weil wenn mais que qui parce pero porque cuando mas quando che perché"
)
PREPOSITIONS = _words(
    "in on at to for from with by about into over under between without "
    "mit von für auf zu dans pour avec sur en con para por em com per"
)
# These lean on the word after them. A speaker often hesitates there, which is no place to break.
LEANING = (
    SUBJECTS
    | COORDINATORS
    | SUBORDINATORS
    | PREPOSITIONS
    | _words(
        "a an the this these those my your his our their its of as than very not "
        "am is are was were be has have had will would can could shall should may might must "
        "der die das den dem des ein eine einen le la les un une du de el los las una del "
        "o os um uma do da il gli di"
    )
)


def break_cost(before: Unit, after: Unit, following: Unit | None) -> float:
    if ends_sentence(before.text) or before.voice != after.voice:
        return 0.0
    paused = after.start - before.end >= NOTABLE_PAUSE
    if ends_clause(before.text):
        return 0.1 if paused else 0.2
    last, first = letters(before.text), letters(after.text)
    if last in LEANING or before.text.endswith("."):  # The latter is a title, such as "Mr."
        return 1.5 if paused else 2.0
    if paused:
        return 0.0 if before.ends_segment else 0.35
    if first in OBJECTS:
        return 1.8
    if first in COORDINATORS:  # Between clauses it is a good place, and within a phrase a bad one.
        return 0.4 if following and letters(following.text) in SUBJECTS else 1.3
    if first in SUBORDINATORS or first in SUBJECTS:
        return 0.5
    if first in PREPOSITIONS:
        return 0.8
    # In any language, a short word is likely to lean too.
    return 1.3 if len(before.text.strip()) <= 3 and after.text.startswith(" ") else 1.0
