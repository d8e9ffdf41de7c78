"""Beam search. Greedy search is the beam of one."""

from collections.abc import Callable, Sequence, Sized

from asr_runtime.models.hotwords import SPARE_ROWS
from asr_runtime.models.seq2seq.hypothesis import Hypothesis
from asr_runtime.models.seq2seq.protocol import Decoder, Step
from asr_runtime.models.seq2seq.rules import Choice, Rules


class Beam:
    """The hypotheses still running, one for each row of a decoder, and the best that has ended."""

    def __init__(self, rules: Rules, width: int) -> None:
        self._rules = rules
        self._width = width
        self._finished: Hypothesis | None = None
        self.running = [Hypothesis()]

    @property
    def done(self) -> bool:
        leader = self.running[0]
        if self._finished and self._finished.mean >= leader.mean:
            return True
        return self._rules.must_stop(leader)

    @property
    def best(self) -> Hypothesis:
        # One that ended only wins on merit: otherwise it has ended before the speech did.
        candidates = [self._finished] if self._finished else []
        return max([*candidates, self.running[0]], key=lambda hypothesis: hypothesis.mean)

    @property
    def last_tokens(self) -> list[list[int]]:
        return [[hypothesis.tokens[-1]] for hypothesis in self.running]

    def update(self, step: Step) -> list[int]:
        """Extend the hypotheses by one token, and give the row that each came from."""
        choices = [
            (choice, row)
            for row, hypothesis in enumerate(self.running)
            # One more than the width, as one of them may be the end token.
            for choice in self._rules.choices(hypothesis, step, row, self._width + 1)
        ]
        choices.sort(key=lambda pair: -pair[0].total)
        fallback = max((choice for choice, _ in choices), key=lambda c: c.total - c.on_loan)
        kept: list[tuple[Choice, int]] = []
        for choice, row in choices:
            if len(kept) >= self._width and not self._is_worth_a_spare_row(choice, fallback, kept):
                continue
            if choice.token != self._rules.end_token:
                kept.append((choice, row))
            elif not self._finished or choice.total / self._length > self._finished.mean:
                self._finished = self._extend(choice, row, step, choices[1][0])
        self.running = [self._extend(choice, row, step, choices[1][0]) for choice, row in kept]
        return [row for _, row in kept]

    def _is_worth_a_spare_row(self, choice: Choice, fallback: Choice, kept: Sized) -> bool:
        """Only later tokens tell which hotword, if any, is being said.

        So the best without unearned bonuses always goes on, and so do a few that lead it on theirs.
        """
        is_promising = choice.on_loan > 0 and choice.total > fallback.total - fallback.on_loan
        return choice is fallback or (is_promising and len(kept) < self._width + SPARE_ROWS - 1)

    @property
    def _length(self) -> int:
        return len(self.running[0].logprobs) + 1

    def _extend(self, choice: Choice, row: int, step: Step, runner_up: Choice) -> Hypothesis:
        return self._rules.extend(self.running[row], choice, step.row_alignment(row), runner_up)


def search(
    decoder: Decoder,
    opening: Sequence[int],
    rules: Rules,
    width: int,
    check: Callable[[], None],
    draft: Sequence[int] = (),
) -> Hypothesis:
    """`check` is called before each step, and may raise to abandon the search."""
    beam, parents = begin_search(decoder, opening, rules, width, draft)
    while not beam.done:
        check()
        decoder.reorder(parents)
        parents = beam.update(decoder.advance(beam.last_tokens))
    return beam.best


def begin_search(
    decoder: Decoder, opening: Sequence[int], rules: Rules, width: int, draft: Sequence[int] = ()
) -> tuple[Beam, list[int]]:
    """The beam after one call of the decoder, and the parents of its rows.

    A `draft` is a guess at the result. As far as it is right, that one call covers all its tokens.
    """
    beam, draft = Beam(rules, width), draft[: max(rules.limit, 0)]
    steps = decoder.advance([[*opening, *draft]], scored=len(draft) + 1)
    for index in range(len(draft) + 1):
        parents = beam.update(steps.at(index))
        if beam.done or beam.last_tokens != [list(draft[index : index + 1])]:
            decoder.rewind(len(opening) + index)
            break
    return beam, parents
