"""The encoder-decoder search, on scores that are written out."""

import numpy as np
import pytest

from asr_runtime.hotwords import Node
from asr_runtime.seq2seq.hypothesis import Hypothesis
from asr_runtime.seq2seq.loops import loop_period, without_loop
from asr_runtime.seq2seq.prompts import is_swayed
from asr_runtime.seq2seq.protocol import Step
from asr_runtime.seq2seq.rules import Rules
from asr_runtime.seq2seq.search import Beam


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
        capacity=9,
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
