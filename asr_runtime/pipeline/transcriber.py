"""The one wiring behind every door: inputs are read, decoded, revised and assembled."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.errors import ModelError, UnexpectedError, containing_faults
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.options import Options
from asr_runtime.pipeline.aligning import hearing
from asr_runtime.pipeline.aligning.hearing import HeardWord, Listened, Listener
from asr_runtime.pipeline.aligning.languages import language_shares, listening_plan
from asr_runtime.pipeline.aligning.result import aligned
from asr_runtime.pipeline.aligning.script import Script
from asr_runtime.pipeline.assembly.assembler import Assembler
from asr_runtime.pipeline.assembly.shortfalls import ShortfallTally
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.revision import Reviser
from asr_runtime.pipeline.running.call import Abandoned, Call, LiveCall, live_call
from asr_runtime.pipeline.running.messages import (
    Ended,
    Message,
    Opened,
    Passed,
    Speech,
    Talked,
    Voices,
    Warned,
)
from asr_runtime.pipeline.running.resources import Resources
from asr_runtime.pipeline.running.supply import Supply
from asr_runtime.store import lineup
from asr_runtime.store.catalogue import CATALOGUE
from asr_runtime.transcript import Cancelled, Segment, Transcript

if TYPE_CHECKING:
    from asr_runtime.pipeline.speakers.diarization import Diarization

Transcriptions: TypeAlias = "Generator[Transcription, None, None]"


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

    def transcribe(self, audios: Iterable[Audio], options: Options) -> Transcriptions:
        """One for each input, in order. Each must be run through before the next is taken."""
        if options.diarizes and self._resources.scheduler().models.names:
            self.plan(options)  # It costs nothing now, and may spare the speaker models' download.
        # First, so that a missing extra or a bad sample is reported before a long download.
        finder = self._resources.speaker_finder() if options.diarizes else None
        diarization = finder.prepare(options) if finder else lambda: None
        plan = self.plan(options)

        def transcriptions() -> Transcriptions:
            with closing(Call(self._resources.scheduler(), plan, audios, finder)) as call:
                while call.has_next_input():
                    yield Transcription(call, plan.lead, diarization())

        return transcriptions()

    def align(self, audio: Audio, script: Script, options: Options) -> Alignment:
        scheduler, shares = self._resources.scheduler(), language_shares(script, options)
        supply = Supply(scheduler.models, {}, downloads=self.downloads)
        plan = listening_plan(supply, script, shares, options)
        ensemble = Listener if plan.lead.info.aligns_text else Ensemble
        return Alignment(Call(scheduler, plan, [audio], None, ensemble), plan.lead, script, shares)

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


@dataclass(frozen=True, kw_only=True)
class Update:
    segments: tuple[Segment, ...] = ()  # New ones, which nothing later can change or precede.
    done: float = 0.0  # In seconds of the range that was asked for.
    expected: float | None = None  # In all, where the input claims a length.
    is_guess: bool = False  # Whether that comes from a bit rate, which can be far out.
    channels: int = 1  # How many are transcribed, each by itself.
    warnings: tuple[str, ...] = ()  # All so far.


class Transcription:
    """One input. Iterating over it does the work, and raises what ends the input early."""

    def __init__(self, call: Call, config: DecodeConfig, diarization: Diarization | None) -> None:
        self._call, self._options, self._diarization = call, config.options, diarization
        self._revisers: defaultdict[str | None, Reviser] = defaultdict(lambda: Reviser(call.run))
        self._assembler = Assembler(config, diarization)
        self._assembler.warn(config.warnings)
        self._seconds = config.options.start  # How far it has come.
        self._update = Update()
        self.is_over = False  # Whether it has been heard to its end.
        self.shortfalls = ShortfallTally()

    @property
    def transcript(self) -> Transcript:
        """All that has been decoded, however the iteration ended."""
        for message in self._call.waiting if self._diarization else ():
            if isinstance(message, Voices):  # The speaker networks run ahead of the text.
                self._take(message)
        pending = ((name, r) for name, reviser in self._revisers.items() for r in reviser.pending)
        return self._assembler.transcript(self._seconds, pending)

    def result(self) -> Transcript:
        for _ in self:
            pass
        return self.transcript

    def __iter__(self) -> Iterator[Update]:
        try:
            for message in self._call.messages():
                with containing_faults():
                    segments = self._take(message)
                if isinstance(message, Ended) and message.error:
                    if segments:
                        yield replace(self._update, segments=tuple(segments))
                    raise message.error
                if segments is not None:
                    yield self._report(segments, is_last=isinstance(message, Ended))
        except Abandoned:
            raise Cancelled(self.transcript) from None
        self.is_over = True
        if self.shortfalls.is_failure:
            raise self.shortfalls.failure(self.transcript)

    def _take(self, message: Message) -> list[Segment] | None:
        """The new segments, or None if the transcription has not moved on."""
        match message:
            case Opened(seconds, is_guess, channels):
                start, end = self._options.start, self._options.end
                expected = None if seconds is None else max(min(seconds, end) - start, 0)
                self._update = Update(expected=expected, is_guess=is_guess, channels=channels)
            case Warned(text):
                self._assembler.warn([text])
            case Voices(channel, phrase) if self._diarization:
                self._diarization.add(channel, phrase)
            case Talked(mixed, apart, shared) if self._diarization:
                self._diarization.channels.add(mixed, apart, shared)
            case Speech(channel, results, settled):
                self._revisers[channel].add(results.result())
                return self._advance(settled)
            case Passed(settled):
                return self._advance(settled)
            case Ended(error=ModelError() | UnexpectedError()):
                return None  # What the speaker networks have not reached gets no speaker.
            case Ended(seconds):
                return self._advance(seconds, finishes=True)
        return None

    def _advance(self, seconds: float, *, finishes: bool = False) -> list[Segment]:
        self._seconds = max(self._seconds, seconds)
        for channel, reviser in self._revisers.items():
            for revised in reviser.take(finishes=finishes):
                self._assembler.add(revised, channel)
                self._assembler.warn(self.shortfalls.add(revised.result))
        undecided = (reviser.tracker.undecided_from for reviser in self._revisers.values())
        return self._assembler.take(math.inf if finishes else min([self._seconds, *undecided]))

    def _report(self, segments: list[Segment], *, is_last: bool) -> Update:
        done = self._seconds - self._options.start
        if progress := self._options.progress:
            # Where a header gives no length, or too short a one, the total grows.
            progress(done, done if is_last else max(done, self._update.expected or 0.0))
            self._call.check()
        warnings = self._assembler.warnings
        return replace(self._update, segments=tuple(segments), done=done, warnings=warnings)


class Alignment(Transcription):
    """One input and its text. Iterating over it listens, and `result` then matches the two."""

    def __init__(
        self, call: Call, config: DecodeConfig, script: Script, shares: dict[str, float]
    ) -> None:
        super().__init__(call, config, None)
        self._script, self._shares = script, shares
        self._spans: list[Sequence[HeardWord]] | None = [] if config.info.aligns_text else None
        self._has_listened = False

    def result(self) -> Transcript:
        recording = super().result()
        if self._spans is None:
            heard = hearing.words_in_transcript(recording)
        else:
            heard = hearing.words_in_spans(self._spans)
        if not recording.language:
            language, share = max(self._shares.items(), key=lambda pair: pair[1])
            recording = replace(recording, language=language, language_probability=round(share, 4))
        return aligned(self._script, heard, recording)

    def __iter__(self) -> Iterator[Update]:
        if self._has_listened:
            return
        self._has_listened = True
        with closing(self._call):
            self._call.has_next_input()
            try:
                yield from super().__iter__()
            except Cancelled:
                raise Cancelled(Transcript()) from None  # What was heard is not the text.

    def _take(self, message: Message) -> list[Segment] | None:
        if isinstance(message, Speech) and self._spans is not None:
            results = message.results.result()
            self._spans += (each.heard for each in results if isinstance(each, Listened))
            message = Passed(message.settled)
        return super()._take(message)
