"""The context graph: a prefix tree over the tokens of the user's terms, for a search to favour."""

import math
from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from asr_runtime.support.tensors import Floats, Ints, take_best
from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.scripts import UNSPACED

SPARE_ROWS = 3  # Beyond the beam's width; only hotwords use them.
# Added to a token's log-probability where it goes on with a term, or is a whole one.
BONUS = 3.0
# A term's first token gets more the shorter the list is, as each term is then likelier to be said.
LONE_TERM_BONUS = 5.0
BONUS_LOST_PER_DOUBLING = 0.25
LEAST_BONUS = 2.0


class Node:
    """A place part of the way through one or more terms.

    Its children are made when a search first comes here. Most places are never reached, and a node
    for each token of a long list would take hundreds of megabytes.
    """

    def __init__(self, spellings: Sequence[Sequence[int]] = (), depth: int = 0) -> None:
        """The spellings are those whose first `depth` tokens lead here."""
        self._spellings, self._depth = spellings, depth
        self.completes_term = any(len(tokens) == depth for tokens in spellings)
        self.bonus = BONUS  # For the token that leads here.

    @cached_property
    def children(self) -> dict[int, "Node"]:
        branches: dict[int, list[Sequence[int]]] = {}
        for tokens in self._spellings:
            if len(tokens) > self._depth:
                branches.setdefault(tokens[self._depth], []).append(tokens)
        return {token: Node(own, self._depth + 1) for token, own in branches.items()}

    @cached_property
    def tokens(self) -> Ints:
        return np.fromiter(self.children, np.int64)

    @cached_property
    def bonuses(self) -> Floats:
        return np.array([child.bonus for child in self.children.values()], np.float32)


_in_use = WeakKeyDictionary[Vocabulary, WeakValueDictionary[tuple[str, ...], Node]]()
_last = WeakKeyDictionary[Vocabulary, Node]()


def best_tokens(
    root: Node | None, match: Node | None, scores: Floats, count: int
) -> dict[int, float]:
    """At least the `count` best tokens, with and without bonuses. Uses up the scores."""
    chosen: dict[int, float] = {}
    for node in filter(None, (root, match)):
        best = node.tokens[list(take_best(scores[node.tokens] + node.bonuses, count + 1))]
        chosen |= zip(best.tolist(), scores[best].tolist(), strict=True)
    chosen |= take_best(scores, count)
    return chosen


def follow(
    root: Node | None,
    match: Node | None,
    on_loan: float,
    token: int,
    joins_word: Callable[[int], bool],
) -> tuple[Node | None, float, float]:
    """After one more token: the match, the bonus to take back, and the bonus that is now on loan.

    A bonus is a loan until its term is complete and the word ends: "Ann" earns nothing in "annual".
    """
    owed = 0.0 if match and match.completes_term and not joins_word(token) else on_loan
    if longer := match and match.children.get(token):
        return longer, owed, owed + longer.bonus
    begun = root and root.children.get(token)
    return begun, owed, begun.bonus if begun else 0.0


def context_graph(terms: tuple[str, ...], vocabulary: Vocabulary) -> Node:
    """The same terms usually come with every call, so the last graph is kept, as is any in use."""
    graphs = _in_use.setdefault(vocabulary, WeakValueDictionary())
    graph = _last[vocabulary] = graphs.get(terms) or build_context_graph(terms, vocabulary)
    return graphs.setdefault(terms, graph)


def build_context_graph(terms: Collection[str], vocabulary: Vocabulary) -> Node:
    root = Node([array("i", tokens) for term in terms for tokens in _spellings(term, vocabulary)])
    opening = max(LONE_TERM_BONUS - BONUS_LOST_PER_DOUBLING * math.log2(len(terms)), LEAST_BONUS)
    for node in root.children.values():
        # A term of one token has no later tokens at which a false match could break off.
        node.bonus = min(opening, BONUS) if node.completes_term else opening
    return root


def _spellings(term: str, vocabulary: Vocabulary) -> Iterable[tuple[int, ...]]:
    lower = term.lower()
    capitalised = " ".join(word.capitalize() for word in lower.split())
    for text in dict.fromkeys([term, lower, lower.capitalize(), capitalised]):
        yield vocabulary.encode(text)
        if UNSPACED.match(text):
            yield vocabulary.encode(text, spaced=False)
