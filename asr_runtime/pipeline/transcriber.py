"""The one wiring behind every door: inputs are read, decoded, revised and assembled."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.options import Options
from asr_runtime.pipeline.aligning.hearing import words_heard
from asr_runtime.pipeline.aligning.languages import language_shares, listening_plan
from asr_runtime.pipeline.aligning.script import Script
from asr_runtime.pipeline.decoding.answers import Answers
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.running.call import Call, Input, LiveCall, live_call
from asr_runtime.pipeline.running.resources import Resources
from asr_runtime.pipeline.running.supply import Supply
from asr_runtime.pipeline.transcription import Alignment, Transcription
from asr_runtime.store import lineup
from asr_runtime.store.catalogue import CATALOGUE

if TYPE_CHECKING:
    from asr_runtime.pipeline.speakers.live_diarization import LiveDiarization

Transcriptions: TypeAlias = Generator[Transcription, None, None]
Transcribe: TypeAlias = Callable[[Iterable["Audio | Resumable"]], Transcriptions]


@dataclass(frozen=True)
class Resumable:
    """An input for which the models are asked only what is not in `answers`, and that is added."""

    audio: Audio
    answers: Answers
    after: float = 0.0  # The speech before these seconds is left out.


class Transcriber:
    """Owns the models and their queue, which any number of threads share. They load when needed."""

    def __init__(self, choice: ModelChoice) -> None:
        self.choice = choice
        self.downloads = True  # A server turns this off once it has what it needs.
        self._resources = Resources(choice)

    def load(self) -> Transcriber:
        """Now, rather than on first use. `auto` still fetches nothing until it knows the job."""
        if not self.choice.is_auto or self.choice.is_present():
            self.plan(Options())
        self.choice.devices()  # It raises if there is no such device.
        return self

    def load_speakers(self) -> None:
        self._resources.speaker_finder()

    def prepare(
        self, options: Options, tasks: Sequence[str] = (), *, insists: bool = False
    ) -> None:
        """Fetches all that those options may need, for a caller that cannot wait for it later.

        Unless it `insists`, it makes do with what can be had.
        """
        supply = self._supply(options, tasks, downloads=True, is_live=options.partials)
        Plan(supply, options).prepare(tasks)
        if insists and supply.failures:
            raise next(iter(supply.failures.values()))

    def can_have(self, name: str) -> bool:
        """Whether that catalogue model can be used now. It is fetched if need be."""
        supply = Supply(self._resources.scheduler().models, {}, downloads=self.downloads)
        return name in CATALOGUE and bool(
            supply.best_if_any([name], "to improve earlier transcripts")
        )

    def plan(self, options: Options) -> Plan:
        """Raises if the models cannot do what is asked."""
        return Plan(self._supply(options, downloads=self.downloads), options)

    def transcribe(self, audios: Iterable[Audio | Resumable], options: Options) -> Transcriptions:
        """One for each input, in order. Each must be run through before the next is taken."""
        return self.for_options(options)(audios)

    def for_options(self, options: Options) -> Transcribe:
        """`transcribe`, for many calls. The known voices are heard now, and only once."""
        if options.diarizes and self._resources.scheduler().models.names:
            self.plan(options)  # It costs nothing now, and may spare the speaker models' download.
        # First, so that a missing extra or a bad sample is reported before a long download.
        finder = self._resources.speaker_finder() if options.diarizes else None
        diarization = finder.prepare(options) if finder else lambda: None

        def transcriptions(plan: Plan, audios: Iterable[Audio | Resumable]) -> Transcriptions:
            inputs = map(_input, audios)
            with closing(Call(self._resources.scheduler(), plan, inputs, finder)) as call:
                while call.has_next_input():
                    yield Transcription(call, plan.lead, diarization())

        return lambda audios: transcriptions(self.plan(options), audios)

    def align(self, audio: Audio, script: Script, options: Options) -> Alignment:
        scheduler, shares = self._resources.scheduler(), language_shares(script, options)
        supply = Supply(scheduler.models, {}, downloads=self.downloads)
        plan = listening_plan(supply, script, shares, options)
        given = Input(audio, words_heard) if plan.lead.info.aligns_text else Input(audio)
        return Alignment(Call(scheduler, plan, [given], None), plan.lead, script, shares)

    def live_speakers(self, options: Options) -> Callable[[], LiveDiarization]:
        """What begins the diarization of each channel of one stream."""
        return self._resources.speaker_finder().prepare_live(options)

    def open_live(self, options: Options) -> AbstractContextManager[LiveCall]:
        """The models for one stream, until the block ends. None is fetched after this."""
        scheduler = self._resources.scheduler()
        if self.downloads:
            self.prepare(options)
        supply = self._supply(options, downloads=False)
        return live_call(scheduler, supply, options, is_slow=self.choice.device in ("cpu", "auto"))

    def _supply(
        self, options: Options, tasks: Sequence[str] = (), *, downloads: bool, is_live: bool = False
    ) -> Supply:
        models = self._resources.scheduler().models
        if not self.downloads:  # What a server failed to fetch at its start.
            models.retries.in_background(lambda name: self.choice.of(name).build())
        tasks = [options.task or "transcribe", *tasks]
        foreseen = lineup.foreseen(options.language_codes, tasks, is_live=is_live)
        return Supply(models, foreseen if self.choice.is_auto else {}, downloads=downloads)


def _input(given: Audio | Resumable) -> Input:
    if not isinstance(given, Resumable):
        return Input(given)
    hear = partial(_decode_after, given.after) if given.after else Ensemble.decode_span
    return Input(given.audio, hear, given.answers)


def _decode_after(seconds: float, ensemble: Ensemble, span: Span) -> list[SpanResult]:
    if span.end <= seconds:
        return []
    return ensemble.decode_span(span.part(span.frame_at(seconds), len(span.voiced)))
