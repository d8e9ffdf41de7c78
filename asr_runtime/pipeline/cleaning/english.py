"""Whether a segment is in English.

Its `language` cannot settle that: some models name none, and a stored translation names the one
that was spoken.
"""

import re
from enum import Enum, auto

from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.numbers import NUMBER_WORDS
from asr_runtime.text.scripts import word_set
from asr_runtime.transcript import Segment

SHARED_NUMBERS = word_set(
    "six ten zero million millions billion billions trillion trillions second half"
)
# Common in English, and not in the other European languages.
ENGLISH = (NUMBER_WORDS - SHARED_NUMBERS) | word_set(
    "the and you your that this it with they what were would from about there she know think "
    "really yeah yes hello thanks thank please his him our their them these those who which when "
    "where why how been does did could should can going got said some any other very much because "
    "if or not only then than out up into right good sure well maybe here now something people "
    "time year years day days name number cost costs percent it's that's there's what's let's he's"
)
# Evidence only beside one of those, since each is common in some other language too.
SHARED = SHARED_NUMBERS | word_set(
    "a i is in on at to of for so no my me we he her was are be by do have has had just like all "
    "an as but will dollars minutes okay oh uh"
)
CONTRACTIONS = ("n't", "'m", "'re", "'ll", "'ve")
# Common in the languages that have "er", "um" or "ten" as a word, and not in English.
FOREIGN = word_set(
    "der das dem ein eine einen und ist sind nicht ich sie wir es zu auf mit für auch noch sich "
    "aber sagt sagte gesagt uhr het een niet ik zijn dat wat voor naar maar ook nog geen heb heeft "
    "zei en og och det jeg jag ikke inte på til att hun hvad hvor du har som não uma que com para "
    "é nie się jest je"
)
# What cleaning would change, with no punctuation between it and another word.
TWINS = re.compile(r"\b(?:er|um|six|ten) \w|\w (?:er|um|six|ten)\b", re.IGNORECASE)
WORD = re.compile(r"[^\W\d]+(?:'[^\W\d]+)?")
ENGLISH_SHARE = 0.25  # Of a segment's words.
FEWEST_TO_OVERRULE = 3  # English words in a segment that names another language.
FOREIGN_WORDS = 8  # So many without an English one are in another language.


class Verdict(Enum):
    ENGLISH = auto()
    FOREIGN = auto()
    UNKNOWN = auto()


def judged(segment: Segment, last: Verdict) -> Verdict:
    """`last` is the latest verdict on an earlier segment that was not UNKNOWN."""
    if segment.language == "en":
        return Verdict.ENGLISH
    found = WORD.findall(segment.text.replace("\u2019", "'"))
    # Names and titles say nothing of the language around them.
    words = [w.lower() for at, w in enumerate(found) if not at or w == "I" or not w.istitle()]
    own = sum(word in ENGLISH or word.endswith(CONTRACTIONS) for word in words)
    shared = sum(word in SHARED for word in words)
    foreign = sum(word in FOREIGN for word in words)
    unusual = foreign + sum(not word.isascii() and not word.istitle() for word in found)
    if not own and _is_foreign(len(words), unusual, shared, is_named=bool(segment.language)):
        return Verdict.FOREIGN
    if foreign:
        return Verdict.UNKNOWN
    spoken = sum(not may_be_filler(word) for word in words)
    needed = FEWEST_TO_OVERRULE if segment.language else min(2, spoken)
    if own and own + shared >= max(needed, ENGLISH_SHARE * spoken):
        return Verdict.ENGLISH
    if shared == len(found) > 1 and not segment.language:  # "Ten dollars."
        return Verdict.ENGLISH
    is_safe = not TWINS.search(segment.text)
    if is_safe and (last is Verdict.ENGLISH or (own and not segment.language)):
        return Verdict.ENGLISH
    return Verdict.UNKNOWN


def _is_foreign(count: int, unusual: int, shared: int, *, is_named: bool) -> bool:
    """For `count` words, of which none is English alone."""
    if not shared and count >= (FEWEST_TO_OVERRULE + 1 if is_named else FOREIGN_WORDS):
        return True
    borrowed = 0 if is_named or count == 1 else 1  # Such as "café".
    return unusual > max(shared, borrowed)
