"""What differs between writing systems: spaces, sentence ends and the width of letters."""

import re
import unicodedata
from collections.abc import Iterable

from asr_runtime.text.abbreviations import LEADS_ON, MAY_LEAD_ON, MONTHS_AFTER_ORDINALS, ORDINAL

# Thai, Lao, Tibetan, Myanmar, Khmer, CJK punctuation, kana, ideographs and full-width forms.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
    "\U00020000-\U0003ffff]"
)
CLOSERS = "\"'\u201d\u2019\u00bb)]\u300d\u300f\uff09"
SENTENCE_MARKS = tuple(".?!\u2026\u3002\uff1f\uff01\u061f\u0964\u06d4")
QUESTION_MARKS = ("?", "\uff1f", "\u061f")
NOTE = re.compile(
    r"\[[^][]+\]|\([^()]+\)|\uff08[^\uff09]+\uff09|\u3010[^\u3011]+\u3011|[\u266a\u266b ]+"
)
CLAUSE_MARKS = tuple(",;:\u2013\u2014\u3001\uff0c\uff1b\uff1a\u060c")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def separator(before: str, after: str) -> str:
    """What goes between two pieces of running text."""
    if not before or not after or "\n" in (before[-1], after[0]):
        return ""
    return "" if UNSPACED.match(before[-1]) and UNSPACED.match(after[0]) else " "


def joined(texts: Iterable[str]) -> str:
    parts: list[str] = []
    for text in filter(None, texts):
        parts.append(separator(parts[-1] if parts else "", text) + text)
    return "".join(parts)


def ends_sentence(word: str) -> bool:
    return word.rstrip(CLOSERS).endswith(SENTENCE_MARKS) and not LEADS_ON.fullmatch(word)


def starts_sentence(word: str, before: str) -> bool:
    first = word.lstrip()[0]
    goes_on = (first.isdigit() and MAY_LEAD_ON.fullmatch(before)) or (
        ORDINAL.fullmatch(before) and letters(word) in MONTHS_AFTER_ORDINALS.split()
    )
    return ends_sentence(before) and not (first.islower() or goes_on)


def ends_clause(word: str) -> bool:
    return word.rstrip(CLOSERS).endswith(CLAUSE_MARKS)


def is_right_to_left(text: str) -> bool:
    """By most of its letters, since it may well begin with a Latin name."""
    kinds = [unicodedata.bidirectional(letter) for letter in text]
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")


def width(text: str) -> int:
    """Characters, with those of East Asian scripts counted twice, as they are twice as wide."""
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def spoken_length(text: str) -> int:
    """In letters. A digit takes as long to say as a short word."""
    return width(text) + 5 * sum(letter.isdigit() for letter in text)


def group_words(pieces: list[str]) -> list[range]:
    """Which pieces of a text make up each word. Punctuation stays with the word it touches.

    In scripts written without spaces, each piece is a word.
    """
    starts = [0]
    word = ""
    begin = 0  # Pieces without text are the first bytes of the next character.
    for index, piece in enumerate(pieces):
        if not piece:
            continue
        if is_spoken(word) and _begins_word(word, piece):
            starts.append(begin)
            word = ""
        word += piece
        begin = index + 1
    if len(starts) > 1 and not is_spoken(word):
        starts.pop()
    return [range(*pair) for pair in zip(starts, [*starts[1:], len(pieces)], strict=True)]


def letters(text: str) -> str:
    """Without case, spaces or punctuation, for comparing what was said."""
    return re.sub(r"\W+", "", text.casefold())


def folded(text: str) -> str:
    """Its letters, whichever way Unicode composes them."""
    return letters(unicodedata.normalize("NFKC", text))


def is_note(text: str) -> bool:
    """Such as "[Applause]" or "(quietly)", which tells of a sound and is not said."""
    return bool(NOTE.fullmatch(text.strip()))


def is_spoken(text: str) -> bool:
    return any(letter.isalnum() for letter in text)


def alphabet_of(text: str) -> str:
    """Such as LATIN, as Unicode names its letters. Empty without a letter, and for signs like º."""
    cased = (letter for letter in text if unicodedata.category(letter) in ("Ll", "Lu"))
    return " ".join(sorted({unicodedata.name(letter).split()[0] for letter in cased}))


def _begins_word(word: str, piece: str) -> bool:
    if piece[0].isspace():
        # French sets a space before some marks, which still close the word before them.
        return not piece.strip().startswith((*"?!;:%\u00bb",))
    if not (UNSPACED.match(piece[0]) or UNSPACED.match(word[-1])):
        return False
    kind = unicodedata.category(piece[0])
    return kind in ("Ps", "Pi") or (kind[0] in "LN" and kind != "Lm")
