"""The transducer search, on scores that are written out. Tokens are 0 to 3, and the blank is 4."""

import numpy as np
import pytest

from asr_runtime.models.framewise.search import Alphabet, Rules, search, search_past_loops
from asr_runtime.models.hotwords import Node

BLANK = 4
USUAL = {"durations": (), "merges_repeats": False, "most_tokens_per_frame": 3}
USUAL |= {"vocabulary_size": 5, "blank": BLANK, "joins_word": lambda token: False}


class Script:
    """`choose` gives some labels' probabilities and a duration, from a frame and the tokens."""

    def __init__(self, frames, choose):
        self.frames, self._choose = frames, choose

    def start(self):
        self._rows = [()]

    def advance(self, parents, tokens, frames):
        pairs = zip(parents, tokens, strict=True)
        self._rows = [
            self._rows[row] + (token,) * (token not in (None, BLANK)) for row, token in pairs
        ]
        scores = np.full((len(frames), 10), 1e-9, np.float32)
        for row, written, frame in zip(scores, self._rows, frames, strict=True):
            labels, duration = self._choose(frame, written)
            row[list(labels)], row[5 + duration] = list(labels.values()), 1
        return np.log(scores)


def found(frames, choose, width=1, **rules):
    best = search(Script(frames, choose), Rules(**USUAL | rules), width, lambda: None)
    return [(emission.token, emission.frame) for emission in best.emissions]


def test_durations_skip_frames_and_a_blank_always_moves_on():
    steps = {(0, 0): (1, 0), (0, 1): (2, 3), (3, 2): (BLANK, 0), (4, 2): (BLANK, 2), (6, 2): (3, 4)}

    def choose(frame, written):
        label, duration = steps[frame, len(written)]
        return {label: 1}, duration

    assert found(8, choose, durations=(0, 1, 2, 3, 4)) == [(1, 0), (2, 0), (3, 6)]


@pytest.mark.parametrize("durations", [(), (0, 1, 2, 3, 4)], ids=["RNN-T", "TDT"])
def test_a_frame_that_never_gives_a_blank_is_left_after_a_few_tokens(durations):
    assert found(2, lambda *_: ({1: 1}, 0), durations=durations) == [(1, 0)] * 3 + [(1, 1)] * 3


def test_a_word_that_loops_at_a_frame_is_written_once_at_a_later_one():
    def choose(frame, written):
        return ({1: 1}, 0) if frame == 1 else ({2 if frame == 0 else 1: 1}, 1)

    rules = Rules(**USUAL | {"durations": (0, 1, 2, 3, 4)})
    best = search_past_loops(lambda r: search(Script(3, choose), r, 1, lambda: None), rules)
    assert [(emission.token, emission.frame) for emission in best.emissions] == [(2, 0), (1, 2)]


def test_ctc_merges_repeats_unless_a_blank_parts_them():
    labels, ctc = [1, 1, BLANK, 1, 2, 2], {"merges_repeats": True, "most_tokens_per_frame": 1}
    assert found(6, lambda frame, _: ({labels[frame]: 1}, 0), **ctc) == [(1, 0), (1, 3), (2, 4)]


def two_ways(chance_to_go_on):
    """Alone, the first token is more likely 0 than 2. After it, 2 may lead surely to 3."""
    chances = {
        (): {0: 0.6, 2: 0.4},
        (0,): {1: 0.4, 0: 0.3, 2: 0.3 * 1e-6, BLANK: 0.3},
        (2,): {3: chance_to_go_on, 1: (1 - chance_to_go_on) / 2, 0: (1 - chance_to_go_on) / 2},
    }
    return lambda frame, written: (chances.get(written, {BLANK: 1}), 1)


def tokens(*arguments, **rules):
    return [token for token, _ in found(3, *arguments, durations=(0, 1, 2, 3, 4), **rules)]


def test_a_beam_finds_the_better_whole():
    assert (tokens(two_ways(0.99)), tokens(two_ways(0.99), 2)) == ([0, 1], [2, 3])


@pytest.mark.parametrize(("chance_to_go_on", "expected"), [(0.1, [2, 3]), (1e-8, [0, 1])])
def test_greedy_search_takes_back_a_match_that_breaks_off(chance_to_go_on, expected):
    root = Node()
    root.children[2] = Node()
    root.children[2].children[3] = end = Node()
    end.completes_term = True
    assert tokens(two_ways(chance_to_go_on), hotwords=root) == expected


def test_a_foreign_token_gives_way_to_a_letter_and_not_to_a_digit_or_the_blank():
    def choose(frame, written):
        return ({BLANK: 1} if written else {0: 0.7, 1: 0.01, 2: 0.09, BLANK: 0.2}), 1

    assert tokens(choose, alphabet=Alphabet(own=np.array([1]), foreign=np.array([0]))) == [1]
