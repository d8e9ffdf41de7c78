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
HANGUL = re.compile("[\uac00-\ud7a3]")
MODELS = {"ja-JP": "japanese", "zh-TW": "traditional_chinese", "zh-CN": "simplified_chinese"}


def phrase_edges(text: str, language: str | None) -> set[int] | None:
    """The places in the text at which a phrase ends, or None for other scripts."""
    if not (model := _model_for(text, language)):
        return None
    return {*accumulate(map(len, _parser(model).parse(text)))}


def east_asian_tag(text: str, language: str | None) -> str | None:
    """The language and region of the text's characters, or None if it has none of those."""
    if HANGUL.search(text):
        return "ko-KR"
    if not HAN.search(text) and not KANA.search(text):
        return None
    if KANA.search(text) or language == "ja":
        return "ja-JP"
    # Each of these code pages lacks the characters that only the other script has.
    is_traditional = len(text.encode("big5", "ignore")) > len(text.encode("gb2312", "ignore"))
    return "zh-TW" if is_traditional else "zh-CN"


def _model_for(text: str, language: str | None) -> str | None:
    return "thai" if THAI.search(text) else MODELS.get(east_asian_tag(text, language) or "")


@cache
def _parser(model: str) -> "Parser":
    import budoux

    parser: Parser = getattr(budoux, f"load_default_{model}_parser")()
    return parser
