"""The public class. It only wires the stages together."""

import logging
import os
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, Literal, Self, Unpack, overload

import numpy as np

from asr_runtime.audio.inputs import Audio
from asr_runtime.audio.source import check_sample_rate
from asr_runtime.errors import AsrError, OptionError
from asr_runtime.live.devices import find_device
from asr_runtime.live.listener import Listener
from asr_runtime.live.microphone import Microphone
from asr_runtime.live.stream import Stream
from asr_runtime.loading.choice import ModelChoice
from asr_runtime.model import SpeechModel
from asr_runtime.options import DEFAULT_PAUSE, OptionKeywords, Options
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.files import Progress, Update, transcribe_files
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.selection import Selection, Track
from asr_runtime.sessions.forking import after_fork
from asr_runtime.speaker_options import SpeakerCount, SpeakerOptions
from asr_runtime.speakers.models import SpeakerModels
from asr_runtime.store.catalogue import DEFAULT_MODEL
from asr_runtime.store.names import ModelName
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.validation import check_choice

log = logging.getLogger("asr_runtime")

_ADOPTING = threading.Lock()
after_fork(lambda: _ADOPTING.release() if _ADOPTING.locked() else None)


class FileKeywords(OptionKeywords, total=False):
    sample_rate: float
    start: float | None
    end: float | None
    track: Track
    split_channels: bool
    diarize: bool
    speakers: SpeakerCount
    voices: Mapping[str, Audio] | None
    progress: Progress | None
    cancel: threading.Event | None


class Recognizer:
    """A loaded speech model. It can be shared by threads, pickled, and used in a forked child.

    `model` is a catalogue name, a Hugging Face id, a checkpoint folder or a folder of ONNX graphs.
    `checkpoint` lends what the model lacks: a tokenizer, settings, or an adapter's base weights.
    `speaker_model` is an ONNX file or a hub id, in place of the usual speaker embedding model.
    `provider_options` go to onnxruntime's provider for the `device`.
    """

    _scheduler: Scheduler | None

    def __init__(
        self,
        model: ModelName = DEFAULT_MODEL,
        *,
        precision: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
        checkpoint: ModelName | None = None,
        speaker_model: ModelName | None = None,
        provider_options: Mapping[str, object] | None = None,
    ) -> None:
        self._load(
            ModelChoice(
                model, precision, device, threads, checkpoint, speaker_model, provider_options
            )
        )

    def transcribe(self, audio: Audio, **keywords: Unpack[FileKeywords]) -> Transcript:
        """Transcribe an array, a path or a binary file.

        Keywords:
            sample_rate: of an array, in Hz (16000). Files carry their own.
            start, end: the range to transcribe, in seconds. Times count from the file's start.
            track: a sound track from 1, or "all", which makes each a speaker.
            split_channels: make each channel a speaker: "A", "B" and so on.
            diarize: find the speakers by their voices.
            speakers: how many there are, or (fewest, most). It implies diarize.
            voices: a few seconds of audio for each name to recognise. It implies diarize.
            language: a code or name, a list to choose among, or "auto". Left out, it is the one
                that a fine-tune declares, and otherwise detected.
            task: "transcribe", or "translate" into English.
            beam_size: 1 is greedy search.
            prompt: text that sets the style and context (Whisper only).
            hotwords: names and terms to prefer.
            word_timestamps: fill in `Segment.words`.
            vad: pass over silence and noise (True).
            exact_window: give Whisper all 30 s of padding instead of folding it.
            fillers: False drops "uh" and "um".
            numerals: write English numbers as figures, where the model spells them out.
            progress: called with the seconds done and the total.
            cancel: a threading.Event; setting it raises Cancelled.
        """
        with closing(self._updates([audio], keywords)) as updates:
            builder = next(update.builder for update in updates if update.finished)
        if builder.error:
            raise builder.error
        return builder.transcript

    def segments(
        self, audio: Audio, **keywords: Unpack[FileKeywords]
    ) -> Generator[Segment, None, None]:
        """The segments of `transcribe`, each as soon as it is ready. Warnings are logged.

        With diarization, none is ready before the whole input has been heard.
        """
        return _segments(self._updates([audio], keywords))

    @overload
    def transcribe_many(
        self,
        audios: Iterable[Audio],
        *,
        on_error: Literal["raise"] = "raise",
        **keywords: Unpack[FileKeywords],
    ) -> Iterator[Transcript]: ...

    @overload
    def transcribe_many(
        self,
        audios: Iterable[Audio],
        *,
        on_error: Literal["return"],
        **keywords: Unpack[FileKeywords],
    ) -> Iterator[Transcript | AsrError]: ...

    def transcribe_many(
        self, audios: Iterable[Audio], *, on_error: str = "raise", **keywords: Unpack[FileKeywords]
    ) -> Iterator[Transcript | AsrError]:
        """One transcript for each input, lazily and in order.

        With on_error="return", an input that fails yields its AsrError and the rest go on.
        """
        check_choice("on_error", on_error, ("raise", "return"))
        is_one = isinstance(audios, str | bytes | os.PathLike) or hasattr(audios, "read")
        is_samples = (
            isinstance(audios, np.ndarray) and audios.ndim == 1 and audios.dtype.kind in "iuf"
        )
        if is_one or is_samples or not isinstance(audios, Iterable):
            raise OptionError("transcribe_many takes several inputs; for one, use transcribe")
        return _transcripts(self._updates(audios, keywords), raising=on_error == "raise")

    def stream(
        self,
        *,
        sample_rate: float = SAMPLE_RATE,
        pause: float | None = DEFAULT_PAUSE,
        partials: bool = True,
        **keywords: Unpack[OptionKeywords],
    ) -> Stream:
        """Live audio from anywhere: `feed` it blocks, and get Partials and Segments back.

        A silence of `pause` seconds ends an utterance; with None, only `finish` does, and the
        text is that of a file. With `partials=False` there are only Segments, at far less cost.
        The other keywords are those of `transcribe` that say how to decode.
        """
        return Stream(*self._configure(keywords), sample_rate, pause, partials=partials)

    def listen(
        self,
        input_device: int | str | None = None,
        *,
        pause: float | None = DEFAULT_PAUSE,
        partials: bool = True,
        **keywords: Unpack[OptionKeywords],
    ) -> Listener:
        """Start a microphone, chosen by name or number. Use the result in a `with` block."""
        fields: dict[str, Any] = {**keywords}
        fields.pop("sample_rate", None)  # A keyword of stream(), but a device has its own.
        (scheduler, config), device = self._configure(fields), find_device(input_device)
        stream = Stream(scheduler, config, device.sample_rate, pause, partials=partials)
        return Listener(Microphone(device), stream)

    def close(self) -> None:
        """Let go of the model. Calls that are running finish first."""
        self._scheduler = None
        self._speaker_models = SpeakerModels(self._choice.speaker_model, 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Recognizer({str(self._choice.source)!r})"

    def __getstate__(self) -> ModelChoice:
        return self._choice

    def __setstate__(self, choice: ModelChoice) -> None:
        self._load(choice)

    def _load(self, choice: ModelChoice, model: SpeechModel | None = None) -> Scheduler:
        self._choice = choice
        self._scheduler = scheduler = Scheduler(model or choice.load())
        self._speaker_models = SpeakerModels(choice.speaker_model, choice.cores)
        self._process = os.getpid()
        return scheduler

    def _adopt(self, inherited: Scheduler) -> Scheduler:
        """In a forked child. Only a model without threads of its own can go on being shared."""
        is_shared = self._choice.cores == 1 and self._choice.device == "cpu"
        return self._load(self._choice, inherited.model if is_shared else None)

    def _configure(self, keywords: Any) -> tuple[Scheduler, DecodeConfig]:
        with _ADOPTING:
            if (scheduler := self._scheduler) is None:
                raise AsrError("this Recognizer is closed; make a new one")
            if self._process != os.getpid():
                scheduler = self._adopt(scheduler)
        return scheduler, DecodeConfig(scheduler.info, Options.parse(keywords))

    def _updates(
        self, audios: Iterable[Audio], keywords: FileKeywords
    ) -> Generator[Update, None, None]:
        sample_rate = keywords.pop("sample_rate", SAMPLE_RATE)
        progress, cancel = keywords.pop("progress", None), keywords.pop("cancel", None)
        selection = Selection.parse(
            keywords.pop("start", None),
            keywords.pop("end", None),
            keywords.pop("track", None),
            keywords.pop("split_channels", False),
        )
        wanted = SpeakerOptions.parse(
            selection,
            keywords.pop("diarize", False),
            keywords.pop("speakers", None),
            keywords.pop("voices", None),
        )
        check_sample_rate("sample_rate", sample_rate)
        if progress is not None and not callable(progress):
            raise OptionError("progress must be a function of the seconds done and the total")
        if cancel is not None and not hasattr(cancel, "is_set"):
            raise OptionError("cancel must be a threading.Event")
        scheduler, config = self._configure(keywords)
        speakers = self._speaker_models.configure(wanted, sample_rate)
        return transcribe_files(
            scheduler, config, audios, selection, sample_rate, cancel, progress, speakers
        )


def _segments(updates: Generator[Update, None, None]) -> Generator[Segment, None, None]:
    with closing(updates):
        for update in updates:
            yield from update.segments
            if update.finished:
                break
    if update.builder.error:
        raise update.builder.error
    for warning in update.builder.transcript.warnings:
        log.warning(warning)


def _transcripts(
    updates: Generator[Update, None, None], *, raising: bool
) -> Iterator[Transcript | AsrError]:
    with closing(updates):
        for builder, _, finished in updates:
            if finished and builder.error and raising:
                raise builder.error
            if finished:
                yield builder.error or builder.transcript
