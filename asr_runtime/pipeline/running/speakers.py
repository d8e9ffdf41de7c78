"""Runs the speaker networks on threads of their own, beside the speech model."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from asr_runtime.audio.channels.echo import echo_canceller
from asr_runtime.audio.conditioner import Conditioner
from asr_runtime.audio.reading.inputs import open_audio
from asr_runtime.audio.resampling import resampled
from asr_runtime.audio.source import Block
from asr_runtime.errors import AudioError, ModelError, OptionError
from asr_runtime.options import Options
from asr_runtime.options.selection import Selection
from asr_runtime.options.speakers import ANY_COUNT, VoiceSample
from asr_runtime.pipeline.speakers.diarization import Diarization
from asr_runtime.pipeline.speakers.embedding import Embedder
from asr_runtime.pipeline.speakers.finding import main_voice
from asr_runtime.pipeline.speakers.live_diarization import LiveDiarization
from asr_runtime.pipeline.speakers.live_phrases import LivePhrases
from asr_runtime.pipeline.speakers.phrases import Phrase, PhraseCutter, with_voice
from asr_runtime.pipeline.speakers.segmentation import Segmentation
from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.pipeline.speakers.windows import Window, WindowCutter
from asr_runtime.store.hub_files import HubFile, fetch
from asr_runtime.store.speaker_models import SEGMENTATION
from asr_runtime.support.tensors import Floats
from asr_runtime.transcript import Cancelled, Transcript
from asr_runtime.transcript.speakers import letters_besides

Result = TypeVar("Result")


class SpeakerFinder:
    def __init__(self, embedding: HubFile | Path, cores: int) -> None:
        try:
            graph = fetch(embedding)
        except ModelError as error:
            raise ModelError(f"{error}; --speaker-model takes a file in its place") from error
        self.embed = Embedder(graph)
        self.segment = Segmentation(fetch(SEGMENTATION))
        self.threads = cores
        self.cores = threading.Semaphore(cores)  # Shared by all calls, which bounds memory.

    def follow(self) -> PhraseQueue:
        return PhraseQueue(self)

    def prepare(self, options: Options) -> Callable[[], Diarization]:
        """Hears the known voices once, and gives what begins each input's diarization."""
        return partial(Diarization, options, self._voices(options))

    def prepare_live(self, options: Options) -> Callable[[], LiveDiarization]:
        """The same for each channel of one stream."""
        known = {name: voice for name, voice in self._voices(options).items() if voice}
        most, letters = (options.speakers or ANY_COUNT)[1], letters_besides(options.voices)
        return lambda: LiveDiarization(LivePhrases(self.segment, self.embed), known, most, letters)

    def _voices(self, options: Options) -> dict[str, Voices | None]:
        return {name: self._enrol(name, each, options) for name, each in options.voices.items()}

    def _enrol(self, name: str, sample: VoiceSample, options: Options) -> Voices | None:
        def check() -> None:
            if options.cancel and options.cancel.is_set():
                raise Cancelled(Transcript())

        queue = PhraseQueue(self, check)
        try:
            for part in (Selection(start, end) for start, end in sample.spans):
                with open_audio(sample.audio, options.sample_rate, lambda _: None, part) as source:
                    for block in resampled(source.blocks):
                        check()
                        queue.feed(block)
            phrases = [*queue.take(finishes=True)]
        except AudioError as error:
            raise OptionError(f"the voice sample for {name!r}: {error}") from error
        finally:
            queue.close(waits=True)  # None of it may outlast a place on the server.
        if not (voice := main_voice(phrases)) and sample.is_needed:
            problem = "is too short" if phrases else "is silent, or too short to hold speech"
            raise OptionError(
                f"the voice sample for {name!r} {problem}; give 3 to 10 seconds of them alone"
            )
        return voice


class PhraseQueue:
    """One channel, from its blocks at 16 kHz to phrases with their voices."""

    def __init__(self, finder: SpeakerFinder, check: Callable[[], None] = lambda: None) -> None:
        self._finder, self._check = finder, check
        self._pool = ThreadPoolExecutor(finder.threads, "asr-runtime-speakers")
        self._canceller = echo_canceller()  # The networks would take an echo for another person.
        self._conditioner = Conditioner()
        self._window_cutter, self._phrase_cutter = WindowCutter(), PhraseCutter()
        self._windows: deque[Future[Window]] = deque()
        self._phrases: deque[Future[Phrase]] = deque()

    def feed(self, block: Block) -> None:
        self._mix(self._canceller.feed(block))

    def take(self, *, finishes: bool) -> Iterator[Phrase]:
        """Waits while the networks are behind."""
        if finishes:
            self._mix(self._canceller.finish())
            self._segment(self._window_cutter.feed(self._conditioner.finish()))
            self._segment(self._window_cutter.finish())
        running = 0 if finishes else self._finder.threads
        while len(self._windows) > running:
            self._embed(self._phrase_cutter.feed(self._windows.popleft().result()))
        self._embed(self._phrase_cutter.finish() if finishes else ())
        while len(self._phrases) > running:
            yield self._phrases.popleft().result()

    def close(self, *, waits: bool = False) -> None:
        self._pool.shutdown(wait=waits, cancel_futures=True)

    def _mix(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self._segment(self._window_cutter.feed(self._conditioner.feed(block)))

    def _segment(self, windows: Iterable[tuple[Floats, int]]) -> None:
        def hear(samples: Floats, first: int) -> Window:
            return Window(first, samples, self._finder.segment(samples))

        self._windows += (self._submit(partial(hear, *window)) for window in windows)

    def _embed(self, phrases: Iterable[tuple[Phrase, Floats]]) -> None:
        embed = self._finder.embed
        self._phrases += (self._submit(partial(with_voice, *each, embed)) for each in phrases)

    def _submit(self, work: Callable[[], Result]) -> Future[Result]:
        def run() -> Result:
            with self._finder.cores:
                self._check()  # Only now, since other calls may have kept it waiting.
                return work()

        return self._pool.submit(run)
