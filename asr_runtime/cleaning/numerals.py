"""Writes English numbers as figures, by wetext's inverse text normalisation.

Given running text, that library also rewrites units and dates, and it turns runs that are not one
number into wrong ones: "nine ninety nine" becomes 9909. So it sees only phrases that are one
number, and anything in doubt stays in words.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from asr_runtime.transcript import Word
from asr_runtime.transcript.words import shared_out

# A letter for each kind of word, so that a regular expression can describe the phrases.
KINDS = {
    "u": "one two three four five six seven eight nine",
    "t": "ten eleven twelve thirteen fourteen fifteen sixteen",
    "y": "seventeen eighteen nineteen",
    "w": "twenty",
    "d": "thirty forty fifty sixty seventy eighty ninety",
    "H": "hundred",
    "K": "thousand million billion trillion",
    "z": "zero",
    "o": "oh",
    "r": "first second third fourth fifth sixth seventh eighth ninth",
    "s": "twenties thirties forties fifties sixties seventies eighties nineties",
    "D": "dollar dollars euro euros",
    "c": "cent cents",
    "%": "percent",
    "e": "per",
    "m": "am pm a.m p.m",
    "p": "point",
    "&": "and",
    "a": "a",
    "h": "half of quarter",
    "@": "at",
}
KIND_OF = {word: kind for kind, words in KINDS.items() for word in words.split()}
BREAK, OTHER = "|", "x"
TENS = "(?:[wd]u?|[ty])"
SMALL = f"(?:{TENS}|u)"
GROUP = f"(?:{SMALL}H(?:&?{SMALL})?|{SMALL})"
WHOLE = f"(?:(?:{GROUP}K)+(?:&?{GROUP})?|{GROUP}|z)"
WITH_A = f"(?<!h)a(?:H(?:&?{SMALL})?K?|K(?:&?{GROUP})?)"
AMOUNT = f"(?:(?!(?<=@)up){WHOLE}(?:p[uzo]+K?)?|{WITH_A})"  # Not "at one point two of us".
PHRASE = re.compile(
    "(?<![utywdHKz])(?<![utywdHKz]p)(?:"
    f"(?P<clock>[ut](?:{TENS}|ou))(?=m)"
    f"|{AMOUNT}(?:D(?:&?{SMALL}c)?|%|ec|c)"
    f"|[yw](?:{TENS}|ou|s)"  # A year or a decade.
    "|(?!ooo)[uzo]{3,}"  # Digits, as in a postcode.
    "|[wd]r"
    f"|(?!(?:[uz]|a[HK])(?![HKpm&utywd])|u&|a[HK]&[^utywd]){AMOUNT}"  # Not a lone "one".
    ")(?![utywdHKzrs]|p[uzo]|ou|&ah|&r)"
)
PARTS = re.compile(r"(\W*)(.*?)(\W*)", re.DOTALL)


def with_numerals(words: Sequence[Word]) -> list[Word]:
    """A figure lasts from the start of its first word to the end of its last."""
    kinds, owners, spoken = "", [], []
    for index, word in enumerate(words):
        before, text, after = _parts(word)
        pieces = text.lower().split("-")
        pieces = pieces if all(piece in KIND_OF for piece in pieces) else [OTHER]
        pieces = [BREAK] * bool(before.strip()) + pieces + [BREAK] * bool(after)
        kinds += "".join(KIND_OF.get(piece, piece) for piece in pieces)
        owners += [index] * len(pieces)
        spoken += pieces
    written, edges = list(words), [-1, *owners, -1]
    for match in reversed([*PHRASE.finditer(kinds)]):
        start, end = match.span()
        first, last = owners[start], owners[end - 1]
        splits_a_word = any(
            edges[at] == edges[at + 1] and BREAK not in kinds[at - 1 : at + 1]
            for at in (start, end)
        )
        phrase = spoken[start:end]
        if splits_a_word or (phrase[-1] == "second" and kinds[end : end + 1] == OTHER):
            continue  # "A thirty second call".
        if figure := _figure(phrase, is_clock=bool(match["clock"])):
            written[first : last + 1] = _in_place_of(words[first : last + 1], figure)
    return written


def _figure(phrase: list[str], *, is_clock: bool) -> str | None:
    if len(phrase) == 1 or phrase[-2:] == ["per", "cent"]:
        return _plain(phrase)
    if is_clock:  # Given it whole, the library makes 101 of "one oh one".
        hour, minutes = _plain(phrase[:1]), _plain([w for w in phrase[1:] if w != "oh"])
        return f"{hour}:{minutes:0>2}" if hour and minutes and int(minutes) < 60 else None
    text = _normalise(["one" if word == "a" else word for word in phrase])
    return text if re.fullmatch(r"[$€]?[\d.]+(?:st|nd|rd|th|s|%| \w+illion)?", text) else None


def _plain(phrase: list[str]) -> str | None:
    """The library leaves the numbers up to twelve in words, unless they have a unit."""
    is_share = phrase[-2:] == ["per", "cent"]
    figure = _figure([*(phrase[:-2] if is_share else phrase), "percent"], is_clock=False)
    return figure if is_share or not figure else figure.removesuffix("%")


def _normalise(phrase: list[str]) -> str:
    return str(_normaliser().normalize(" ".join(phrase))).replace(" %", "%")


def _in_place_of(words: Sequence[Word], figure: str) -> list[Word]:
    texts = re.findall(r"\s*\S+", _parts(words[0])[0] + figure + _parts(words[-1])[2])
    probability = min(word.probability for word in words)
    *others, last = shared_out(texts, words[0].start, words[-1].end)
    parts = (*others, replace(last, end=words[-1].end))
    return [replace(part, probability=probability) for part in parts]


def _parts(word: Word) -> tuple[str, ...]:
    """What comes before its letters, they, and what comes after."""
    match = PARTS.fullmatch(word.text)
    assert match
    return match.groups()


@cache
def _normaliser() -> Any:
    from wetext import Normalizer

    return Normalizer(lang="en", operator="itn")
