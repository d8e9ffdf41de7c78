"""Follows one input of a call on the caller's thread, and gives its text as it comes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from asr_runtime.errors import AsrError, ModelError, UnexpectedError, containing_faults
from asr_runtime.options import Options
from asr_runtime.pipeline.aligning import hearing
from asr_runtime.pipeline.aligning.hearing import HeardWord
from asr_runtime.pipeline.aligning.result import aligned
from asr_runtime.pipeline.aligning.script import Script
from asr_runtime.pipeline.assembly.assembler import Assembler
from asr_runtime.pipeline.assembly.shortfalls import ShortfallTally
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.revision import Reviser
from asr_runtime.pipeline.running.call import Abandoned, Call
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
from asr_runtime.transcript import Cancelled, Segment, Transcript

if TYPE_CHECKING:
    from asr_runtime.pipeline.speakers.diarization import Diarization


@dataclass(frozen=True, kw_only=True)
class Update:
    segments: tuple[Segment, ...] = ()  # New ones, which nothing later can change or precede.
    done: float = 0.0  # In seconds of the range that was asked for.
    expected: float | None = None  # In all, where the input claims a length.
    is_guess: bool = False  # Whether that comes from a bit rate, which can be far out.
    channels: int = 1  # How many are transcribed, each by itself.
    warnings: tuple[str, ...] = ()  # All so far.


class Progress:
    """How far one input has come."""

    def __init__(self, call: Call, options: Options) -> None:
        self._call, self._options = call, options
        self.seconds = options.start
        self.opened = Update()
        self.digest: str | None = None  # Of its file.

    def take(self, message: Message) -> None:
        match message:
            case Opened(seconds, is_guess, channels, digest):
                self.digest = digest
                start, end = self._options.start, self._options.end
                expected = None if seconds is None else max(min(seconds, end) - start, 0)
                self.opened = Update(expected=expected, is_guess=is_guess, channels=channels)
            case Speech(settled=reached) | Passed(reached) | Ended(reached):
                self.seconds = max(self.seconds, reached)

    def report(self, *, is_last: bool) -> Update:
        done = self.seconds - self._options.start
        if progress := self._options.progress:
            # Where a header gives no length, or too short a one, the total grows.
            progress(done, done if is_last else max(done, self.opened.expected or 0.0))
            self._call.check()
        return replace(self.opened, done=done)


class Transcription:
    """One input. Iterating over it does the work, and raises what ends the input early."""

    def __init__(self, call: Call, config: DecodeConfig, diarization: Diarization | None) -> None:
        self._call, self._diarization = call, diarization
        self._revisers: defaultdict[str | None, Reviser] = defaultdict(lambda: Reviser(call.run))
        self._assembler = Assembler(config, diarization, keeps_words=config.keeps_words)
        self._assembler.warn(config.warnings)
        self._progress = Progress(call, config.options)
        self.is_over = False  # Whether it has been heard to its end.
        self.shortfalls = ShortfallTally()

    @property
    def transcript(self) -> Transcript:
        """All that has been decoded, however the iteration ended."""
        for message in self._call.waiting if self._diarization else ():
            if isinstance(message, Voices):  # The speaker networks run ahead of the text.
                self._take(message)
        pending = ((name, r) for name, reviser in self._revisers.items() for r in reviser.pending)
        whole = self._assembler.transcript(self._progress.seconds, pending)
        return replace(whole, source_digest=self._progress.digest)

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
                        yield replace(self._progress.opened, segments=tuple(segments))
                    raise message.error
                if segments is not None:
                    update = self._progress.report(is_last=isinstance(message, Ended))
                    yield replace(update, segments=(*segments,), warnings=self._assembler.warnings)
        except Abandoned:
            raise Cancelled(self.transcript) from None
        self.is_over = True
        if self.shortfalls.is_failure:
            raise self.shortfalls.failure(self.transcript)

    def _take(self, message: Message) -> list[Segment] | None:
        """The new segments, or None if the transcription has not moved on."""
        match message:
            case Warned(text):
                self._assembler.warn([text])
            case Voices(channel, phrase) if self._diarization:
                self._diarization.add(channel, phrase)
            case Talked(mixed, apart, shared):
                self._assembler.add_talk(mixed, apart, shared)
            case Speech(channel, results):
                self._revisers[channel].add(results.result())
            case Ended(error=ModelError() | UnexpectedError()):
                return None  # What the speaker networks have not reached gets no speaker.
        self._progress.take(message)
        if isinstance(message, Speech | Passed | Ended):
            return self._advance(finishes=isinstance(message, Ended))
        return None

    def _advance(self, *, finishes: bool) -> list[Segment]:
        for channel, reviser in self._revisers.items():
            for revised in reviser.take(finishes=finishes):
                self._assembler.add(revised, channel)
                self._assembler.warn(self.shortfalls.add(revised.result))
        undecided = (reviser.undecided_from for reviser in self._revisers.values())
        settled = min([self._progress.seconds, *undecided])
        return self._assembler.take(math.inf if finishes else settled)


class Alignment:
    """One input and its text. Iterating over it listens, and `result` then matches the two."""

    def __init__(
        self, call: Call, config: DecodeConfig, script: Script, shares: dict[str, float]
    ) -> None:
        self._script, self._shares = script, shares
        self._recording = Transcript()  # All but its segments counts.
        self._heard: list[HeardWord] = []
        self._updates = self._follow(call, config)

    def __iter__(self) -> Iterator[Update]:
        return self._updates

    def result(self) -> Transcript:
        for _ in self:
            pass
        if not (recording := self._recording).language:
            language, share = max(self._shares.items(), key=lambda pair: pair[1])
            recording = replace(recording, language=language, language_probability=round(share, 4))
        return aligned(self._script, self._heard, recording)

    def _follow(self, call: Call, config: DecodeConfig) -> Iterator[Update]:
        with closing(call):
            call.has_next_input()
            try:
                if config.info.aligns_text:
                    yield from self._listen(call, config)
                else:
                    yield from (transcription := Transcription(call, config, None))
                    self._recording = transcription.transcript
                    self._heard = hearing.words_in_transcript(self._recording)
            except (Abandoned, Cancelled):
                raise Cancelled(Transcript()) from None  # What was heard is not the text.

    def _listen(self, call: Call, config: DecodeConfig) -> Iterator[Update]:
        progress, warnings, spans = Progress(call, config.options), [*config.warnings], []
        for message in call.messages():
            progress.take(message)
            match message:
                case Warned(text):
                    warnings.append(text)
                case Speech(results=words):
                    with containing_faults():
                        spans.append(words.result())
                case Ended(error=AsrError() as error):
                    raise error
                case Passed() | Ended():
                    yield progress.report(is_last=isinstance(message, Ended))
        self._heard = hearing.words_in_spans(spans)
        self._recording = Transcript(
            language=config.given_language,
            language_probability=1.0,
            duration=progress.seconds,
            source_digest=progress.digest,
            warnings=(*dict.fromkeys(warnings),),
        )
