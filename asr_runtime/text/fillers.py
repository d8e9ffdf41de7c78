"""Sounds of hesitation."""

import re

from asr_runtime.text.scripts import letters

FILLER = re.compile(r"u+h+m*|u+m+|e+r+m*|a+h+|e+h+m*|h*m+h*m+|h+m+|ä+h+m*|e+u+h+")


def may_be_filler(word: str) -> bool:
    """In some language. German's "um" and "er" are words too."""
    return bool(FILLER.fullmatch(letters(word)))
