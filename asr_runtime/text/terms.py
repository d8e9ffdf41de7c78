"""Finds the terms in a prompt, for a model that takes hotwords and no prompt."""

import re
from itertools import pairwise

from asr_runtime.text.files import split_terms
from asr_runtime.text.scripts import ends_sentence

LONGEST_LISTED_TERM = 4  # In words. A prompt with a longer part is prose.
EDGE_MARKS = re.compile(r"^\W+|\W+$")


def listed_terms(prompt: str) -> list[str]:
    """Those of a prompt such as "Glossary: Aiko, Kubernetes, Dr. Ng."."""
    terms = split_terms(prompt.rpartition(": ")[2].rstrip("."))
    return terms if all(len(term.split()) <= LONGEST_LISTED_TERM for term in terms) else []


def terms_in(prompt: str) -> list[str]:
    """A list's terms, and the names in prose: words with a capital that begins no sentence."""
    names = (
        EDGE_MARKS.sub("", word)
        for before, word in pairwise([".", *prompt.split()])
        if (rest := word[ends_sentence(before) :]) != rest.lower()
    )
    found = [*listed_terms(prompt), *(name for name in names if len(name) > 1)]
    return list(dict.fromkeys(found))
