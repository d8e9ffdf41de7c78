"""Chinese in one script. Models write Simplified and Traditional characters as they please."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from asr_runtime.text.languages import SIMPLIFIED, TRADITIONAL

# OpenCC's tables for each script. These change characters, and never the choice of words.
TABLES = {SIMPLIFIED: "t2s", TRADITIONAL: "s2tw", "Hant-HK": "s2hk"}


def in_script(words: Sequence[str], script: str) -> list[str]:
    """They are converted together, since a character's form can depend on its neighbours."""
    text = "".join(words)
    if _convert(text, script) == text:
        return list(words)
    # By way of Simplified, since the tables know no phrase that mixes the two.
    if len(converted := _convert(_convert(text, SIMPLIFIED), script)) != len(text):
        return [_convert(word, script) for word in words]
    edges = accumulate(map(len, words), initial=0)
    return [converted[first:last] for first, last in pairwise(edges)]


def script_of(hints: Iterable[str]) -> str:
    """Simplified, unless a prompt or hotwords are written in Traditional characters."""
    text = " ".join(hints)
    if text.isascii() or _convert(text, SIMPLIFIED) == text:
        return SIMPLIFIED
    return TRADITIONAL


def _convert(text: str, script: str) -> str:
    return str(_converter(TABLES[script]).convert(text))


@cache
def _converter(table: str) -> Any:
    from opencc import OpenCC

    return OpenCC(table)
