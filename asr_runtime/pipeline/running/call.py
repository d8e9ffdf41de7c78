"""One call's share of the scheduler: files queue for it, and live audio runs at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple, cast

from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.audio.speech.level import levelled_in_steps
from asr_runtime.errors import AsrError
from asr_runtime.models.seam import StreamingModel
from asr_runtime.options import Options
from asr_runtime.options.keywords import Cancel
from asr_runtime.pipeline.decoding.answers import Answers
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.revision import Result
from asr_runtime.pipeline.running.messages import Began, Ended, Message
from asr_runtime.pipeline.running.prefetcher import POLL_SECONDS, Messages, Prefetcher
from asr_runtime.pipeline.running.priority import Priority
from asr_runtime.pipeline.running.reading import read
from asr_runtime.pipeline.running.scheduler import Scheduler
from asr_runtime.pipeline.running.supply import Supply
from asr_runtime.pipeline.running.worker import Hear

if TYPE_CHECKING:
    from asr_runtime.pipeline.running.speakers import SpeakerFinder


class Abandoned(AsrError):
    """The call was cancelled or closed."""


class Input(NamedTuple):
    audio: Audio
    hear: Hear = Ensemble.decode_span
    answers: Answers | None = None


@dataclass
class _Gate:
    """Apart from its call, since a cycle would keep the models in memory until a collection."""

    cancel: Cancel | None
    priority: Priority
    is_closed: bool = False

    def check(self) -> None:
        if self.is_closed or (self.cancel and self.cancel.is_set()):
            raise Abandoned

    def between_steps(self) -> None:
        self.priority.give_way()
        self.check()


class Call:
    def __init__(
        self,
        scheduler: Scheduler,
        plan: Plan,
        inputs: Iterable[Input],
        finder: SpeakerFinder | None,
    ) -> None:
        self._scheduler, self._gate = scheduler, _Gate(plan.options.cancel, scheduler.priority)
        scheduler.models.lead = plan.lead.info.name
        self._ensemble = ensemble = Ensemble(
            plan, scheduler.current_model, self._gate.between_steps
        )
        self._ahead = ahead = deque[Ensemble]()  # Of the inputs that are read but not begun.

        def readers() -> Generator[Messages, None, None]:
            for audio, hear, answers in inputs:
                ahead.append(own := replace(ensemble, answers=answers))
                yield read(audio, partial(scheduler.hear, own, hear), plan.lead, finder)

        rows = plan.lead.info.batch_size + 1  # For each core, which keeps its batch filled.
        self._prefetcher = Prefetcher(readers(), scheduler.models.cores * rows)
        self._is_in_input = False

    @property
    def waiting(self) -> Iterator[Message]:
        """What has been read of the present input, and not taken yet."""
        messages = self._prefetcher.waiting if self._is_in_input else []
        return takewhile(lambda message: not isinstance(message, Began), messages)

    def has_next_input(self) -> bool:
        """What is left of one that failed is passed over."""
        if self._is_in_input:
            self._prefetcher.skip_input()
        try:
            while not isinstance(message := self._prefetcher.take(self.check), Began | None):
                pass
        except Abandoned:
            return True  # Its `messages` will say so.
        self._is_in_input = message is not None
        if message:
            self._ensemble = self._ahead.popleft()
        return self._is_in_input

    def messages(self) -> Iterator[Message]:
        """Those of the present input."""
        self.check()
        while self._is_in_input and (message := self._prefetcher.take(self.check)):
            self._is_in_input = not isinstance(message, Ended)
            yield message

    def run(self, work: Callable[[Ensemble], Result]) -> Result:
        result = self._scheduler.revise(self._ensemble, work)
        while wait([result], POLL_SECONDS).not_done:
            self.check()
        return result.result()

    def check(self) -> None:
        self._gate.check()

    def close(self) -> None:
        self._gate.is_closed = True
        self._prefetcher.close()


class LiveCall(NamedTuple):
    finals: Ensemble
    partials: SpanDecoder
    priority: Priority


@contextmanager
def live_call(
    scheduler: Scheduler, supply: Supply, options: Options, *, is_slow: bool
) -> Iterator[LiveCall]:
    """Where the device `is_slow`, `auto` has its quickest model write the partials."""
    with scheduler.serving_live(), scheduler.models.keeping(supply.given), ExitStack() as leases:
        (plan := Plan(supply, options)).prepare(())
        options, lead = plan.options, plan.lead
        scheduler.models.lead = lead.info.name
        ensemble = Ensemble(plan, scheduler.current_model)
        quickest = plan.quickest() if plan.is_auto and is_slow and options.partials else None
        partials = ensemble.decoder(quickest or lead)
        if lead.info.keeps_state and (options.partials or options.pause):
            model = leases.enter_context(cast(StreamingModel, ensemble.lead.model()).follow())
            following = SpanDecoder(lead, lambda: model, level=levelled_in_steps)
            partials = partials if quickest else following
            ensemble = replace(ensemble, following=following) if options.pause else ensemble
        yield LiveCall(ensemble, partials, scheduler.priority)
