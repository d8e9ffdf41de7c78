"""The encoder-decoder search, on scores that are written out."""

import operator

import numpy as np
import pytest

from asr_runtime.models.hotwords import Node, build_context_graph
from asr_runtime.models.seq2seq.backtracking import backtrack
from asr_runtime.models.seq2seq.hypothesis import Hypothesis
from asr_runtime.models.seq2seq.loops import loop_period, without_loop
from asr_runtime.models.seq2seq.prompts import is_swayed
from asr_runtime.models.seq2seq.protocol import Step
from asr_runtime.models.seq2seq.rules import Rules
from asr_runtime.models.seq2seq.search import Beam, search


def test_a_loop_is_caught_while_it_forms_and_trimmed():
    tokens = (1, 2, 3, *(7, 8, 9, 10) * 20)
    caught = next(n for n in range(len(tokens)) if loop_period(Hypothesis(tokens=tokens[:n])))
    assert caught == 3 + 20
    assert without_loop(Hypothesis(tokens=tokens[:caught])).tokens == (1, 2, 3, 7, 8, 9, 10)


@pytest.mark.parametrize(("chance_to_go_on", "expected"), [(0.6, (2, 3)), (1e-9, (1, 4))])
def test_greedy_search_takes_back_a_match_that_breaks_off(chance_to_go_on, expected):
    """Token 0 ends, and the term is 2, 3. Alone, the model prefers 1, 4."""
    chances = {(): {1: 0.7, 2: 0.3}, (1,): {4: 1}, (2,): {3: chance_to_go_on, 4: 0.4}}
    root = Node()
    root.children[2] = Node()
    root.children[2].children[3] = end = Node()
    end.completes_term = True
    nothing = np.array([], int)
    rules = Rules(
        end_token=0,
        limit=9,
        changes_words=operator.ne,
        joins_word=lambda token: False,
        suppressed=nothing,
        suppressed_at_start=nothing,
        hotwords=root,
    )
    beam = Beam(rules, 1)
    while not beam.done:
        rows = [
            [chances.get(h.tokens, {0: 1}).get(t, 1e-12) for t in range(5)] for h in beam.running
        ]
        beam.update(Step(np.log(np.array(rows, np.float32)), None))
    assert beam.best.tokens == expected


@pytest.mark.parametrize(
    ("prompted", "swayed"),
    [
        ("I spoke with Kathryn yesterday and today.", False),
        ("A message from Kathryn. I spoke with Katherine yesterday and today.", True),
        ("today.", True),
        ("", True),
    ],
)
def test_a_prompt_may_respell_words_but_not_add_or_remove_them(prompted, swayed):
    plain = "I spoke with Katherine yesterday and today."
    assert is_swayed(prompted, plain, "A message from Kathryn.") == swayed


class Scripted:
    """A decoder whose chances follow from the last token. Token 0 ends, and 9 opens."""

    def __init__(self, chances):
        self.chances, self.held, self.steps = chances, [], 0

    def advance(self, tokens, *, scored=1):
        self.held += tokens[0]
        self.steps += 1
        row = [self.chances[self.held[-1]].get(token, 1e-9) for token in range(10)]
        return Step(np.log(np.array([row], np.float32)), np.array([[len(self.held)]], np.float32))

    def reorder(self, parents):
        assert parents == [0]

    def rewind(self, length):
        assert length <= len(self.held)
        del self.held[length:]


@pytest.mark.parametrize(
    ("after_greedy", "after_runner_up", "expected", "goes_back"),
    [
        ({3: 0.3, 7: 0.25, 8: 0.25, 2: 0.2}, {5: 1}, (2, 5, 6), True),
        (
            {3: 0.3, 7: 0.25, 8: 0.25, 2: 0.2},
            {5: 0.3, 7: 0.25, 8: 0.25, 1: 0.2},
            (1, 3, 5, 6),
            True,
        ),
        ({3: 1}, {5: 1}, (1, 3, 5, 6), False),
    ],
    ids=["the runner-up does better", "it does no better", "the greedy path goes well"],
)
def test_backtracking_takes_a_runner_up_that_rejoins_and_is_likelier(
    after_greedy, after_runner_up, expected, goes_back
):
    chances = {9: {1: 0.55, 2: 0.45}, 1: after_greedy, 2: after_runner_up, 3: {5: 1}, 5: {6: 1}}
    decoder, nothing = Scripted(chances | {token: {0: 1} for token in (6, 7, 8)}), np.array([], int)
    rules = Rules(
        end_token=0,
        limit=9,
        changes_words=operator.ne,
        joins_word=lambda token: False,
        suppressed=nothing,
        suppressed_at_start=nothing,
    )
    greedy = search(decoder, [9], rules, 1, lambda: None)
    assert (greedy.tokens, decoder.steps) == ((1, 3, 5, 6), 5)
    found = backtrack(decoder, 1, greedy, rules, lambda: None)
    assert (found.tokens, decoder.steps > 5) == (expected, goes_back)
    assert len(found.logprobs) == len(found.alignment) == len(expected) + 1
    assert found.total == pytest.approx(sum(found.logprobs))


def test_a_list_of_hotwords_has_nodes_only_where_a_search_has_been(model, monkeypatch):
    made, begin = [], Node.__init__
    monkeypatch.setattr(Node, "__init__", lambda *given: made.append(1) or begin(*given))
    terms = [f"東{chr(0x4E00 + number)}大学" for number in range(1000)]
    node = build_context_graph(terms, model.info.vocabulary)
    for token in model.info.vocabulary.encode(terms[500]):
        assert not node.completes_term
        node = node.children[token]
    assert (node.completes_term, node.children) == (True, {})
    assert len(made) < len(terms) / 5
