"""Compares texts by what was said, so that "2021" equals "two thousand and twenty one"."""

import re
from collections.abc import Iterator, Sequence

from asr_runtime.text import numbers
from asr_runtime.text.scripts import letters

MARKS = r"\u0300-\u036f\u0900-\u0963\u0981-\u0e4e"  # Vowel signs, which are no letters to `re`.
IN_NUMBER = r"(?<=\d)(?:[./](?=\d)|,(?=\d\d?(?!\S*\d)\b))|(?<!\S)-(?=\d)"
TOKEN = re.compile(rf"\d+|{IN_NUMBER}|(?:[^\W\d_]|[{MARKS}])+|[$\u20ac\u00a3%&@]")
# Written, but not said: a separator of thousands, a full hour's minutes, an ordinal's ending.
UNSAID = re.compile(r"(?<=\d)(?:,(?=\d{3}\b)|:00\b|(?:st|nd|rd|th)\b)|['\u2019]")
SPOKEN = {
    "&": "and",
    "@": "at",
    ".": "point",
    ",": "point",
    "-": "minus",
    "dot": "",
    "mr": "mister",
    "dr": "doctor",
}
SPOKEN |= {"mrs": "misses", "missus": "misses", "ok": "okay", "alright": "allright"}
# Their signs may stand on either side of a number.
UNITS = {"dollar": "$", "euro": "\u20ac", "pound": "\u00a3", "percent": "%"}
UNITS |= {f"{name}s": sign for name, sign in UNITS.items()} | {s: s for s in UNITS.values()}
LONGEST_NUMBER = 12  # Words.
ADDRESS = re.compile(r"\w\w[.@]\w\w")


def as_said(words: Sequence[str]) -> str:
    """The same for any two ways to write them. Number words are known only in English."""
    tokens = TOKEN.findall(UNSAID.sub("", " ".join(words).casefold()))
    spoken = [SPOKEN.get(token, token) for token in tokens if token not in UNITS]
    return "".join([*_with_figures(spoken), *sorted(UNITS[t] for t in tokens if t in UNITS)])


def is_numeric(word: str) -> bool:
    parts = re.findall(r"\w+", word.casefold())
    return any(part in numbers.COUNTING or re.search(r"\d", part) for part in parts)


def stands_alone(words: Sequence[str]) -> list[bool]:
    """Whether each is a word in any writing, and no part of a number or an address."""
    counts = [False, *map(is_numeric, words), False]
    return [
        not (counts[at + 1] or (counts[at] and counts[at + 2]) or ADDRESS.search(word))
        and letters(word) not in UNITS
        for at, word in enumerate(words)
    ]


def _with_figures(tokens: list[str]) -> Iterator[str]:
    at = 0
    while at < len(tokens):
        ends = range(min(at + LONGEST_NUMBER, len(tokens)), at, -1)
        found = ((end, _figure(tokens[at:end])) for end in ends)
        at, text = next((pair for pair in found if pair[1]), (at + 1, tokens[at]))
        yield text


def _figure(said: list[str]) -> str:
    first, *rest = said
    if first.isdecimal():
        scale = numbers.SCALES.get(" ".join(rest))
        return first + str(scale)[1:] if scale else ""
    whole = numbers.cardinal(["one", *rest] if first == "a" and rest else said)
    return str(whole or numbers.ordinal(said) or numbers.digits(said) or "")
