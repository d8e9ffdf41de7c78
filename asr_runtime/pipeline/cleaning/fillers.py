"""Drops sounds of hesitation, and mends the punctuation and capitals around them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from asr_runtime.pipeline.cleaning.capitals import capitalised
from asr_runtime.text.scripts import CLAUSE_MARKS, CLOSERS, SENTENCE_MARKS, ends_sentence
from asr_runtime.transcript import Word

# Not "mhm" or "uh-huh", which mean yes, nor "ah" or "eh", which mean something too.
EVERYWHERE = re.compile(
    r"u+h+m*|u+m{2,}|e+h+m+|h+m+|m{2,}|[äö]+h+m*|h?e+u+h+|э(?:-?э)*м*|呃+|えー+と?"
)
IN_ENGLISH = re.compile(r"u+m|e+rm*")  # "Um" is a word in German and Portuguese, "er" in Dutch.
PARTS = re.compile(r"(\s*)(\W*)(.*?)(\W*)", re.DOTALL)  # Space, opening marks, word, closing marks.
COMMAS = ",\u3001\uff0c"
ELLIPSES = ("..", "…")
# After these words, a comma before a hesitation would be there without it too.
SET_OFF = re.compile(
    r"\W*(?:yes|yeah|no|well|okay|ok|oh|right|hi|hello|however|actually|anyway|now|sure)\W*",
    re.IGNORECASE,
)
JOINS_CLAUSES = re.compile(
    r"\W*(?:but|so|which|because|although|though|I|we|it's)\b", re.IGNORECASE
)
LEADS_ON = re.compile(r"\W*(?:and|but|so|or|that|because|if|when|then|think)\W*", re.IGNORECASE)


def without_fillers(words: Sequence[Word], *, is_english: bool) -> list[Word]:
    kept: list[Word] = []
    opening, breaks, owes_capital = "", "", False
    for index, word in enumerate(words):
        match = PARTS.fullmatch(word.text)
        assert match
        space, before, sound, after = match.groups()
        if not _is_filler(sound, kept, is_english):
            word = replace(word, text=(breaks or space) + opening + word.text.lstrip())
            kept.append(capitalised(word) if owes_capital else word)
            opening, breaks, owes_capital = "", "", False
            continue
        breaks += space.strip(" ")
        opens_sentence = not kept or ends_sentence(kept[-1].text)
        owes_capital |= sound[0].isupper() and (opens_sentence or bool(before))
        if before and after.endswith(tuple(CLOSERS)):  # It is all that is quoted or bracketed.
            continue
        opening += before.strip("-.…")
        if kept and not opening:
            following = words[index + 1].text if index + 1 < len(words) else ""
            kept[-1] = replace(kept[-1], text=_mended(kept[-1].text, after, following, is_english))
    return kept


def _is_filler(sound: str, before: Sequence[Word], is_english: bool) -> bool:
    if len(sound) > 1 and sound.isupper():  # The ER.
        return False
    if sound == "mm" and before and not before[-1].text.endswith((*CLAUSE_MARKS, *SENTENCE_MARKS)):
        return False  # Millimetres.
    sound = sound.lower()
    return bool(EVERYWHERE.fullmatch(sound) or (is_english and IN_ENGLISH.fullmatch(sound)))


def _mended(text: str, marks: str, following: str, is_english: bool) -> str:
    """The word before a filler, given the marks after the filler and the next word."""
    bare = text.rstrip(COMMAS)
    if ends_sentence(text):
        return text + "".join(mark for mark in marks if mark in CLOSERS)
    if marks.strip(COMMAS + "-\u2013\u2014 ") and not marks.startswith(ELLIPSES):
        return bare + marks  # The filler ended a sentence or a quotation.
    if bare == text or not marks or not following or not is_english:
        return text
    keeps_comma = SET_OFF.fullmatch(text) or (
        JOINS_CLAUSES.match(following) and not LEADS_ON.fullmatch(text)
    )
    return text if keeps_comma else bare
