"""Where Japanese, Chinese and Thai may be broken, since no spaces show it."""

import re
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from budoux import Parser

KANA, THAI, HAN = (
    re.compile(f"[{letters}]") for letters in ("\u3041-\u30ff", "\u0e01-\u0e5b", "\u3400-\u9fff")
)


def phrase_edges(text: str, language: str | None) -> set[int] | None:
    """The places in the text at which a phrase ends, or None for other scripts."""
    if not (model := _model_for(text, language)):
        return None
    return {*accumulate(map(len, _parser(model).parse(text)))}


def _model_for(text: str, language: str | None) -> str | None:
    if THAI.search(text):
        return "thai"
    if not HAN.search(text) and not KANA.search(text):
        return None
    if KANA.search(text) or language == "ja":
        return "japanese"
    # Each of these code pages lacks the characters that only the other script has.
    is_traditional = len(text.encode("big5", "ignore")) > len(text.encode("gb2312", "ignore"))
    return "traditional_chinese" if is_traditional else "simplified_chinese"


@cache
def _parser(model: str) -> "Parser":
    import budoux

    parser: Parser = getattr(budoux, f"load_default_{model}_parser")()
    return parser
