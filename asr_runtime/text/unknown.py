"""Works out which character an unknown token stands for, where its neighbours leave only one.

A model writes that token for whatever its vocabulary lacks. Parakeet's lacks Russian's letter yo,
Greek's final sigma, the curled apostrophe and all quotation marks.
"""
# ruff: noqa: RUF001

import re

UNKNOWN = "\ufffd"

# At a word's edge it may as well be punctuation, so there only known words count.
_BEFORE_FINAL_YO = "вс|е|не|мо|тво|сво|ещ|ч|чь|ничь|бель|жиль|копь|ружь|сырь|врань|остри"
_AFTER_FIRST_YO = r"(?=л[ко]|мк|р[зш]|кн|жик|ж\b)"
# Each pattern's group is what comes before the character. Earlier ones win.
_RULES = [
    (re.compile(pattern.replace("_", UNKNOWN)), character)
    for pattern, character in [
        (r"([бпвмфрБПВМФР])_(?=[яюєї])", "\u2019"),  # Ukrainian
        (r"([а-яА-Я])_(?=[а-я])", "ё"),
        (r"([А-Я])_(?=[А-Я])", "Ё"),
        (rf"(?i)\b({_BEFORE_FINAL_YO})_(?!\w)", "ё"),
        (rf"(^ ?|[.?!] )_{_AFTER_FIRST_YO}", "Ё"),
        (rf"( )_{_AFTER_FIRST_YO}", "ё"),
        (r"([αεηιουωάέήίόύώϊ])_(?!\w)", "ς"),
    ]
]
_QUOTED = re.compile(rf"(?<!\S){UNKNOWN}(\w[^{UNKNOWN}]*)(?<=\S){UNKNOWN}(?!\w)")


def restored(text: str) -> str:
    """Of the same length, with UNKNOWN left wherever it could be more than one character."""
    for pattern, character in _RULES:
        text = pattern.sub(rf"\g<1>{character}", text)
    return _QUOTED.sub(r'"\1"', text)
