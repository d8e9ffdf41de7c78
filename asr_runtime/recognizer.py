"""The public class: a door to the Transcriber."""

import logging
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Literal, Self, TypedDict, Unpack, overload

import numpy as np

from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.errors import INPUT_FAILURES, AsrError, OptionError
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.options import Options
from asr_runtime.options.keywords import Cancel, FileKeywords, LiveKeywords, Progress
from asr_runtime.options.selection import Track
from asr_runtime.pipeline.aligning.script import read_script
from asr_runtime.pipeline.live.devices import find_device
from asr_runtime.pipeline.live.listener import Listener
from asr_runtime.pipeline.live.microphone import Microphone
from asr_runtime.pipeline.live.stream import Stream
from asr_runtime.pipeline.transcriber import Transcriber, Transcriptions
from asr_runtime.store.catalogue import AUTO, DEFAULT_MODEL
from asr_runtime.store.names import ModelName
from asr_runtime.support.validation import check_choice
from asr_runtime.transcript import Segment, Transcript

log = logging.getLogger("asr_runtime")


class AlignKeywords(TypedDict, total=False):
    sample_rate: float
    track: Track
    progress: Progress | None
    cancel: Cancel | None


class Recognizer:
    """A loaded speech model. It can be shared by threads, pickled, and used in a forked child.

    `model` is "auto", which runs the most accurate models for what is spoken, or a catalogue name,
    a Hugging Face id, a checkpoint folder or a folder of ONNX graphs.
    `checkpoint` lends what the model lacks: a tokenizer, settings, or an adapter's base weights.
    `speaker_model` is an ONNX file or a hub id, in place of the usual speaker embedding model.
    `provider_options` go to onnxruntime's provider for the `device`.
    """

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
        self.__setstate__(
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
            voices: a few seconds of audio for each name to recognise, or a part of a recording as
                (audio, start, end). It implies diarize.
            language: a code or name, a list to choose among, or "auto". Left out, it is the one
                that a fine-tune declares, and otherwise detected.
            task: "transcribe", or "translate" into English.
            beam_size: 1 is greedy search.
            prompt: text that sets the style and context (Whisper), or else holds names to prefer.
            hotwords: names and terms to prefer.
            word_timestamps: fill in `Segment.words`.
            vad: pass over silence and noise (True).
            exact_window: give Whisper all 30 s of padding, and other models every pause whole.
            fillers: False drops "uh" and "um".
            repeats: False drops stutters, such as "the the".
            dictation: write spoken marks and breaks, such as "comma" and "new paragraph".
            numerals: write English numbers as figures. Left out, only auto does.
            replacements: such as {"post gress": "Postgres"}, whole words or phrases in any case.
            verify: a second model hears everything; words on which they differ are doubtful.
            progress: called with the seconds done and the total.
            cancel: a threading.Event; setting it raises Cancelled.
        """
        with closing(self._transcriptions([audio], keywords)) as transcriptions:
            return replace(next(transcriptions).result(), source=_file_name(audio))

    def segments(
        self, audio: Audio, **keywords: Unpack[FileKeywords]
    ) -> Generator[Segment, None, None]:
        """The segments of `transcribe`, each as soon as it is ready. Warnings are logged.

        With diarization, none is ready before the whole input has been heard.
        """
        return _segments(self._transcriptions([audio], keywords))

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
        names: deque[str | None] = deque()
        transcriptions = self._transcriptions(_noting_names(audios, names), keywords)
        return _transcripts(transcriptions, names, raising=on_error == "raise")

    def align(
        self,
        audio: Audio,
        text_or_transcript: str | Transcript,
        language: str | Iterable[str] | None = None,
        **keywords: Unpack[AlignKeywords],
    ) -> Transcript:
        """A transcript of exactly those words, timed. Any that were not found are doubtful.

        The text is plain, or the content of a Markdown, RTF, subtitle or JSON file. Labels such
        as "Ann:" become speakers. The text of another recording is an AsrError.
        `language` is the text's own if left out. The other keywords are those of `transcribe`.
        """
        options = Options.parse(keywords, AlignKeywords).updated(language=language)
        alignment = self._open.align(audio, read_script(text_or_transcript), options)
        return replace(alignment.result(), source=_file_name(audio))

    def stream(self, **keywords: Unpack[LiveKeywords]) -> Stream:
        """Live audio from anywhere: `feed` it blocks, and get Partials and Segments back.

        A silence of `pause` seconds ends an utterance; with None, only `finish` does, and the
        text is that of a file. With `turn_end="words"`, a pause after words that sound unfinished
        must be longer. With `partials=False` there are only Segments, at far less cost.
        With `diarize`, `speakers` or `voices`, each Segment has a speaker. With `split_channels`,
        blocks are [samples, channels], and each channel is heard as a speaker.
        The other keywords are those of `transcribe` that say how to decode.
        """
        return Stream(self._open, Options.parse(keywords, LiveKeywords))

    def listen(
        self, input_device: int | str | None = None, **keywords: Unpack[LiveKeywords]
    ) -> Listener:
        """Start a microphone, chosen by name or number. Use the result in a `with` block."""
        options, device = Options.parse(keywords, LiveKeywords), find_device(input_device)
        stream = Stream(self._open, options, device_rate=device.sample_rate)
        return Listener(Microphone(device), stream)

    def close(self) -> None:
        """Let go of the model. Calls that are running finish first."""
        self._transcriber: Transcriber | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Recognizer({AUTO if self._choice.is_auto else str(self._choice.source)!r})"

    def __getstate__(self) -> ModelChoice:
        return self._choice

    def __setstate__(self, choice: ModelChoice) -> None:
        self._choice = choice
        self._transcriber = Transcriber(choice).load()

    @property
    def _open(self) -> Transcriber:
        if self._transcriber is None:
            raise AsrError("this Recognizer is closed; make a new one")
        return self._transcriber

    def _transcriptions(self, audios: Iterable[Audio], keywords: FileKeywords) -> Transcriptions:
        return self._open.transcribe(audios, Options.parse(keywords, FileKeywords))


def _segments(transcriptions: Transcriptions) -> Generator[Segment, None, None]:
    with closing(transcriptions):
        for update in (transcription := next(transcriptions)):
            yield from update.segments
    for warning in transcription.transcript.warnings:
        log.warning(warning)


def _file_name(audio: Audio) -> str | None:
    """Without its folders, which a transcript that is passed on should not give away."""
    return os.path.basename(audio) if isinstance(audio, str | os.PathLike) else None


def _noting_names(audios: Iterable[Audio], names: deque[str | None]) -> Iterator[Audio]:
    for audio in audios:
        names.append(_file_name(audio))
        yield audio


def _transcripts(
    transcriptions: Transcriptions, names: deque[str | None], *, raising: bool
) -> Iterator[Transcript | AsrError]:
    with closing(transcriptions):
        for transcription in transcriptions:
            name = names.popleft() if names else None  # None was taken if it is cancelled.
            try:
                yield replace(transcription.result(), source=name)
            except INPUT_FAILURES as error:
                if raising:
                    raise
                yield error
