"""Tells the language of a text, for a model that writes many languages and names none."""

import re
from collections.abc import Sequence

from asr_runtime.store.text_classifier import text_classifier
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.languages import ALIASES
from asr_runtime.text.scripts import alphabet_of, ends_sentence, word_set

# Far more of what is transcribed is English than any other language, and a few words say little.
ENGLISH_PRIOR = 8.0
# Common in English. Those that other European languages have too are below.
ENGLISH = word_set(
    "the and you your that this with they what were would from about there she know think which "
    "when been could should yeah thank thanks please their these those his its it's i'm don't of by"
)
ENGLISH_SHARE = 1 / 5  # Of the words. It spares most English the classifier, which is slow to load.
ALSO_WORDS: dict[str | None, tuple[str, ...]] = {
    **dict.fromkeys(("da", "sv", "et"), ("and", "by")),
    **dict.fromkeys(("cs", "pl", "sk"), ("by",)),
    "nl": ("been", "of"),
    None: ("by", "of"),  # In a language that is not known yet.
}
SURE = 0.9
FEWEST_WORDS = 4  # That show a language.


def text_language_probs(text: str, languages: Sequence[str]) -> dict[str, float]:
    """Among those languages, so that they add up to 1."""
    if len(languages) == 1 or ("en" in languages and _is_plain_english(text)):
        return {"en" if "en" in languages else languages[0]: 1.0}
    if not text.isascii():  # A model slips these into other languages, and they would outweigh it.
        text = " ".join(w for w in text.split() if not is_stray_english(w.lower(), None)) or text
    found = {ALIASES.get(code, code): p for code, p in text_classifier().rank(text)}
    weights = {code: found.get(code, 0.0) + 1e-12 for code in languages}
    if "en" in weights:
        weights["en"] *= ENGLISH_PRIOR
    total = sum(weights.values())
    return {code: weight / total for code, weight in weights.items()}


def language_shown(text: str, languages: Sequence[str]) -> str | None:
    """None unless it is clear. A few words are enough only in another alphabet."""
    is_latin = alphabet_of(text) == "LATIN"
    if not (text and languages) or (is_latin and len(text.split()) < FEWEST_WORDS):
        return None
    language, probability = max(text_language_probs(text, languages).items(), key=lambda p: p[1])
    return language if probability >= SURE else None


def is_stray_english(word: str, language: str | None) -> bool:
    """With a capital, it may be part of a name."""
    bare = re.sub(r"[^\w']", "", word)
    return bare in ENGLISH and bare not in ALSO_WORDS.get(language, ())


def without_openers(words: Sequence[str]) -> list[str]:
    """With no capital that only begins a sentence. One before another capital may be a name's."""
    around = zip([".", *words], words, [*words[1:], ""], strict=False)
    return [
        word.lower() if ends_sentence(before) and after.islower() else word
        for before, word, after in around
    ]


def _is_plain_english(text: str) -> bool:
    """Never with "er" or "um", which are deleted from English and are words elsewhere."""
    words = (text[:1].lower() + text[1:]).split()
    common = sum(is_stray_english(word, None) for word in words)
    return (
        text.isascii()
        and common >= ENGLISH_SHARE * len(words)
        and not any(map(may_be_filler, words))
    )
