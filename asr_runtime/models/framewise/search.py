"""Beam search over frames. Greedy search is the beam of one.

In each step, every hypothesis either writes a token or takes the blank, and then moves on by some
frames. RNN-T, TDT and CTC differ only in how far.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from asr_runtime.models.hotwords import SPARE_ROWS, Node, best_tokens, follow
from asr_runtime.support.tensors import Floats, Ints, log_sum_exp

NOTABLE_LOGPROB = -7.0  # Of a foreign token. Less is not worth sharing out.
MOST_SEARCHES = 4


class Scorer(Protocol):
    """One span's frames, and a row of the prediction network's state for each hypothesis."""

    frames: int

    def start(self) -> None:
        """Go back to one row that has seen no token."""

    def advance(
        self, parents: Sequence[int], tokens: Sequence[int | None], frames: Sequence[int]
    ) -> Floats:
        """Make row i a copy of the row parents[i], give it any token, and score it at its frame."""


class Alphabet(NamedTuple):
    """The tokens with the letters of a language, and those with other letters."""

    own: Ints
    foreign: Ints


class Emission(NamedTuple):
    token: int
    logprob: float
    frame: int
    duration: int


class Hypothesis(NamedTuple):
    emissions: tuple[Emission, ...] = ()
    total: float = 0.0  # What the search ranks by: log-probabilities and hotword bonuses.
    frame: int = 0
    row: int = 0  # Of the hypothesis that it came from.
    written: int | None = None  # The token that its last step wrote.
    label: int | None = None  # What its last step chose, even where CTC took it for a repeat.
    at_frame: int = 0  # How many tokens it has written without moving on.
    text_key: int = 0  # A hash of its tokens.
    match: Node | None = None  # How far it is into a hotword.
    on_loan: float = 0.0  # The bonus that is taken back if that match breaks off.

    @property
    def earned(self) -> float:
        return self.total - (0 if self.match and self.match.completes_term else self.on_loan)


@dataclass(frozen=True, kw_only=True)
class Rules:
    vocabulary_size: int
    blank: int
    durations: tuple[int, ...]
    merges_repeats: bool  # As CTC does.
    most_tokens_per_frame: int
    joins_word: Callable[[int], bool]
    alphabet: Alphabet | None = None
    hotwords: Node | None = None
    stuck_frames: frozenset[int] = frozenset()  # No word begins there, unless it moves on.

    def extend(self, parent: Hypothesis, row: int, scores: Floats, count: int) -> list[Hypothesis]:
        """With at least the `count` best choices, with and without bonuses. Uses up the scores."""
        logits, by_duration = scores[: self.vocabulary_size], scores[self.vocabulary_size :]
        duration = self.durations[int(by_duration.argmax())] if self.durations else 0
        choices = best_tokens(self.hotwords, parent.match, self._logprobs(logits), count)
        return [self._child(parent._replace(row=row), *pair, duration) for pair in choices.items()]

    def _logprobs(self, logits: Floats) -> Floats:
        logprobs: Floats = logits - np.float32(log_sum_exp(logits))
        if self.alphabet:
            own, foreign = self.alphabet
            # Their share goes to the alphabet's own letters. The blank would lose the word.
            if (theirs := logprobs[foreign]).max() > NOTABLE_LOGPROB:
                ours = log_sum_exp(logprobs[own])
                logprobs[own] += np.logaddexp(ours, log_sum_exp(theirs)) - ours
            logprobs[foreign] = -np.inf
        return logprobs

    def _child(self, parent: Hypothesis, label: int, logprob: float, duration: int) -> Hypothesis:
        child = parent._replace(total=parent.total + logprob, label=label)
        if parent.frame in self.stuck_frames and not (duration or self.joins_word(label)):
            label = self.blank
        if label == self.blank or (self.merges_repeats and label == parent.label):
            return child._replace(frame=parent.frame + max(duration, 1), written=None, at_frame=0)
        match, owed, on_loan = follow(
            self.hotwords, parent.match, parent.on_loan, label, self.joins_word
        )
        frames = duration or int(parent.at_frame + 1 >= self.most_tokens_per_frame)
        return child._replace(
            emissions=(*parent.emissions, Emission(label, logprob, parent.frame, duration)),
            total=child.total - owed + on_loan,
            frame=parent.frame + frames,
            written=label,
            at_frame=0 if frames else parent.at_frame + 1,
            text_key=hash((parent.text_key, label)),
            match=match,
            on_loan=on_loan,
        )


def search(
    scorer: Scorer,
    rules: Rules,
    width: int,
    check: Callable[[], None],
    known: Sequence[int] = (),
    frame: int = 0,
) -> Hypothesis:
    """It begins at that frame, after the tokens that are known to lie before it.

    `check` is called before each step, and may raise to abandon the search.
    """
    scorer.start()
    *earlier, last = rules.blank, *known
    for token in earlier:
        scorer.advance([0], [token], [0])
    first = Hypothesis(frame=min(frame, scorer.frames - 1), written=last, label=last)
    running, best = [first], Hypothesis(total=-math.inf)
    while running:
        check()
        scores = scorer.advance(*zip(*((h.row, h.written, h.frame) for h in running), strict=True))
        children = [
            child
            for row, parent in enumerate(running)
            for child in rules.extend(parent, row, scores[row], width)
        ]
        kept = _prune(children, width)
        best = max([best, *(h for h in kept if h.frame >= scorer.frames)], key=lambda h: h.earned)
        running = [h for h in kept if h.frame < scorer.frames and h.total > best.earned]
    return best


def search_past_loops(search_with: Callable[[Rules], Hypothesis], rules: Rules) -> Hypothesis:
    """A TDT model can write one word again and again at a frame, most often a digit.

    The first of those came too early as well, so a new search waits for a later frame.
    """
    for _ in range(MOST_SEARCHES):
        best = search_with(rules)
        counts = Counter(emission.frame for emission in best.emissions)
        full = {frame for frame, count in counts.items() if count >= rules.most_tokens_per_frame}
        if not rules.durations or full <= rules.stuck_frames:
            break
        rules = replace(rules, stuck_frames=rules.stuck_frames | full)
    return best


def _prune(children: list[Hypothesis], width: int) -> list[Hypothesis]:
    """The best few, of which no two have the same text and place.

    Only later tokens tell which hotword, if any, is being said. So the best without unearned
    bonuses always goes on, and so do a few that lead it on theirs.
    """
    distinct: dict[tuple[int, int, int | None], Hypothesis] = {}
    for child in sorted(children, key=lambda h: -h.total):
        distinct.setdefault((child.text_key, child.frame, child.label), child)
    ranked = list(distinct.values())
    fallback = max(ranked, key=lambda h: h.total - h.on_loan)
    hopeful = [
        h for h in ranked[width:] if h.on_loan and h.total > fallback.total - fallback.on_loan
    ]
    kept = ranked[:width] + hopeful[: SPARE_ROWS - 1]
    return kept if any(h is fallback for h in kept) else [*kept, fallback]
