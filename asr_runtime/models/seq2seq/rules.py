"""What may follow a hypothesis, and how likely it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr_runtime.models.hotwords import Node, best_tokens, follow
from asr_runtime.models.seq2seq.hypothesis import Hypothesis
from asr_runtime.models.seq2seq.loops import loop_period
from asr_runtime.models.seq2seq.protocol import Step
from asr_runtime.support.tensors import Floats, Ints, check_finite, log_sum_exp


class Choice(NamedTuple):
    token: int
    logprob: float
    # The hypothesis's, once it has this token.
    total: float
    match: Node | None
    on_loan: float


@dataclass(frozen=True, kw_only=True)
class Rules:
    end_token: int
    limit: int  # The most tokens that a hypothesis may have.
    suppressed: Ints
    suppressed_at_start: Ints
    joins_word: Callable[[int], bool]  # Whether a token lengthens the word before it.
    changes_words: Callable[[int, int], bool]  # Not just case or punctuation.
    hotwords: Node | None = None

    def choices(self, hypothesis: Hypothesis, step: Step, row: int, count: int) -> list[Choice]:
        """At least the `count` best next tokens, with and without bonuses. Uses up the logits."""
        shortlist = step.shortlist if hypothesis.tokens and not self.hotwords else None
        if shortlist and count <= shortlist.tokens.shape[1]:
            tokens, logprobs = (part[row, :count].tolist() for part in shortlist)
            check_finite(logprobs[0])
            return [self._choice(hypothesis, *pair) for pair in zip(tokens, logprobs, strict=True)]
        logits = step.logits[row]
        logits[self.suppressed] = -np.inf
        if not hypothesis.tokens:
            logits[self.suppressed_at_start] = -np.inf
        normaliser = log_sum_exp(logits)
        candidates = best_tokens(self.hotwords, hypothesis.match, logits, count)
        return [self._choice(hypothesis, t, logit - normaliser) for t, logit in candidates.items()]

    def _choice(self, hypothesis: Hypothesis, token: int, logprob: float) -> Choice:
        match, owed, on_loan = follow(
            self.hotwords, hypothesis.match, hypothesis.on_loan, token, self.joins_word
        )
        return Choice(token, logprob, hypothesis.total - owed + logprob + on_loan, match, on_loan)

    def extend(
        self, hypothesis: Hypothesis, choice: Choice, alignment: Floats | None, runner_up: Choice
    ) -> Hypothesis:
        ended = choice.token == self.end_token
        return Hypothesis(
            tokens=hypothesis.tokens if ended else (*hypothesis.tokens, choice.token),
            logprobs=(*hypothesis.logprobs, choice.logprob),
            alignment=() if alignment is None else (*hypothesis.alignment, alignment.copy()),
            runners_up=(*hypothesis.runners_up, (runner_up.token, runner_up.logprob)),
            total=choice.total,
            match=choice.match,
            on_loan=choice.on_loan,
            ended=ended,
        )

    def must_stop(self, hypothesis: Hypothesis) -> bool:
        return len(hypothesis.tokens) >= self.limit or bool(loop_period(hypothesis))
