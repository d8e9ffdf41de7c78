"""A prefix tree over the tokens of the user's terms, for the search to favour."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from asr_runtime.decoding.detokenizer import Vocabulary
from asr_runtime.scripts import UNSPACED
from asr_runtime.tensors import Ints


class Node:
    """A place part of the way through one or more terms."""

    def __init__(self) -> None:
        self.children: dict[int, Node] = {}
        self.completes_term = False

    @cached_property
    def tokens(self) -> Ints:
        return np.fromiter(self.children, np.int64)


def build_tree(terms: Iterable[str], vocabulary: Vocabulary) -> Node:
    root = Node()
    for term in terms:
        for tokens in _spellings(term, vocabulary):
            node = root
            for token in tokens:
                node = node.children.get(token) or node.children.setdefault(token, Node())
            node.completes_term = True
    return root


def _spellings(term: str, vocabulary: Vocabulary) -> Iterable[tuple[int, ...]]:
    lower = term.lower()
    capitalised = " ".join(word.capitalize() for word in lower.split())
    for text in dict.fromkeys([term, lower, lower.capitalize(), capitalised]):
        yield vocabulary.tokens(text)
        if UNSPACED.match(text):
            yield vocabulary.tokens(text, spaced=False)
