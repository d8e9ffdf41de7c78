"""Runs the speaker networks on threads of their own, beside the speech model."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from asr_runtime.audio.conditioner import Conditioner
from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.errors import AudioError, OptionError
from asr_runtime.options import Options
from asr_runtime.options.selection import Selection
from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.speakers.clustering import Voice
from asr_runtime.speakers.diarization import Diarization, find_speakers
from asr_runtime.speakers.embedding import Embedder
from asr_runtime.speakers.known_voices import main_voice
from asr_runtime.speakers.segmentation import Segmentation
from asr_runtime.speakers.windows import SpeakerNetworks, Window, WindowCutter
from asr_runtime.store.hub_files import HubFile, fetch
from asr_runtime.store.speaker_models import SEGMENTATION
from asr_runtime.tensors import Floats
from asr_runtime.transcript import Cancelled, Transcript

LONGEST_SAMPLE = 30.0  # Seconds of a known voice. The rest is not read.


class WindowQueue:
    """One channel's windows, from its samples until they have been analysed."""

    def __init__(self, analyse: Callable[[Floats, int], Window], threads: int) -> None:
        self._analyse, self._threads = analyse, threads
        self._pool = ThreadPoolExecutor(threads, "asr-runtime-speakers")
        self._cutter = WindowCutter()
        self._running: deque[Future[Window]] = deque()

    def feed(self, samples: Floats) -> None:
        self._submit(self._cutter.feed(samples))

    def take(self, *, finishes: bool) -> Iterator[Window]:
        """Waits while the networks are behind."""
        self._submit(self._cutter.finish() if finishes else ())
        while len(self._running) > (0 if finishes else self._threads):
            yield self._running.popleft().result()

    def close(self, *, waits: bool = False) -> None:
        self._pool.shutdown(wait=waits, cancel_futures=True)

    def _submit(self, windows: Iterable[tuple[Floats, int]]) -> None:
        self._running += (self._pool.submit(self._analyse, *window) for window in windows)


class SpeakerFinder:
    def __init__(self, embedding: HubFile | Path, cores: int) -> None:
        embedder = Embedder(fetch(embedding))
        self._networks = SpeakerNetworks(Segmentation(fetch(SEGMENTATION)), embedder)
        self._threads = cores
        self._cores = threading.Semaphore(cores)  # Shared by all calls, which bounds memory.

    def follow(self) -> WindowQueue:
        return WindowQueue(self._analyse, self._threads)

    def prepare(self, options: Options) -> Callable[[], Diarization]:
        """Hears the known voices once, and gives what begins each input's diarization."""
        voices = {name: self._enrol(name, audio, options) for name, audio in options.voices.items()}
        return partial(Diarization, options.speakers or ANY_COUNT, voices, options.start)

    def _analyse(self, samples: Floats, first: int) -> Window:
        with self._cores:
            return self._networks.analyse(samples, first)

    def _enrol(self, name: str, audio: Audio, options: Options) -> Voice:
        def check() -> None:
            if options.cancel and options.cancel.is_set():
                raise Cancelled(Transcript())

        def analyse(samples: Floats, first: int) -> Window:
            with self._cores:
                check()  # Only now, since other calls may have kept it waiting.
                return self._networks.analyse(samples, first)

        conditioner, selection = Conditioner(), Selection(end=LONGEST_SAMPLE)
        windows = WindowQueue(analyse, self._threads)
        try:
            with open_audio(audio, options.sample_rate, lambda _: None, selection) as source:
                for block in source.blocks:
                    check()
                    windows.feed(conditioner.feed(block))
            windows.feed(conditioner.finish())
            speakers = find_speakers([*windows.take(finishes=True)], ANY_COUNT, 0.0)
        except AudioError as error:
            raise OptionError(f"the voice sample for {name!r}: {error}") from error
        finally:
            windows.close(waits=True)  # None of it may outlast a place on the server.
        return main_voice(name, (speaker.voice for speaker in speakers))
