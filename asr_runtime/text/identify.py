"""Tells the language of a text, for a model that writes many languages and names none."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

# Far more of what is transcribed is English than any other language, and a few words say little.
ENGLISH_PRIOR = 8.0
# No other language has these, and they spare most English the classifier, which is slow to load.
ENGLISH = re.compile(
    r"\b(?:the|and|you|your|that|this|with|they|what|were|would|from|about|there|she|know|think|"
    r"which|when|been|could|should|yeah|thanks?|please|\w+n't|\w+'(?:re|ll|ve))\b",
    re.IGNORECASE,
)
ENGLISH_SHARE = 1 / 8  # Of the words.


def text_language_probs(text: str, languages: Sequence[str]) -> dict[str, float]:
    """Among those languages, so that they add up to 1."""
    is_english = text.isascii() and len(ENGLISH.findall(text)) >= ENGLISH_SHARE * len(text.split())
    if len(languages) == 1 or (is_english and "en" in languages):
        return {"en" if "en" in languages else languages[0]: 1.0}
    found = dict(_classifier().rank(text))
    weights = {code: found.get(code, 0.0) + 1e-12 for code in languages}
    if "en" in weights:
        weights["en"] *= ENGLISH_PRIOR
    total = sum(weights.values())
    return {code: weight / total for code, weight in weights.items()}


@cache
def _classifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
