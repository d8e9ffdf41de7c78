"""Finds the recording of a stored transcript, and makes sure that it still is that recording."""

import logging
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.reading.folders import MEDIA_SUFFIXES
from asr_runtime.audio.reading.inputs import open_audio
from asr_runtime.audio.reading.load import load_audio
from asr_runtime.audio.speech.detector import SPEECH_BEGINS, VoiceDetector
from asr_runtime.errors import AudioError, OptionError
from asr_runtime.support.tensors import SAMPLE_RATE
from asr_runtime.transcript import Transcript

# In seconds.
SLACK = 0.5  # By which a length may differ.
COMPARED = 300.0
# Short conversations have over this with their own transcripts, and seldom with another's.
LEAST_LIKENESS = 0.3
MOST_SPEECH = 0.9  # The share of the time.

log = logging.getLogger("asr_runtime")


def recording_of(transcript: Transcript, path: Path) -> Path:
    """Where the transcript at that path says, or beside it."""
    folder, source = path.parent, transcript.source
    named = [folder / source, folder / PurePosixPath(source).name] if source else []
    beside = (file for file in folder.iterdir() if path.stem in (file.stem, file.name))
    candidates = [*named, *sorted(file for file in beside if file.suffix.lower() in MEDIA_SUFFIXES)]
    if not (files := [*filter(os.path.isfile, dict.fromkeys(candidates))]):
        name = PurePosixPath(source).name if source else f"its recording, as {path.stem}.wav,"
        raise OptionError(f"the voices of {path} need its audio; put {name:.200} beside it")
    for file in files:
        with suppress(AudioError):
            if _is_source(file, transcript):
                return file
    raise OptionError(
        f"{files[0]} is not the recording that {path} was made from; put that one beside it, "
        "or give each person's sample with --voice NAME=FILE@START-END"
    )


def _is_source(file: Path, transcript: Transcript) -> bool:
    with open_audio(file, SAMPLE_RATE, lambda warning: None) as source:
        digest, seconds = source.digest, None if source.is_guess else source.seconds
    if digest == transcript.source_digest:
        return True
    is_converted = file.suffix.lower() != PurePosixPath(transcript.source or file).suffix.lower()
    if transcript.source_digest and not is_converted:
        return False
    surplus = 0.0 if seconds is None else seconds - transcript.duration  # It may be of a range.
    if surplus < -SLACK:
        return False
    if (likeness := _likeness(file, transcript)) is not None:
        return likeness >= LEAST_LIKENESS
    if surplus <= SLACK:
        log.warning("only its length shows that %s is the recording of the named voices", file)
    return surplus <= SLACK


def _likeness(file: Path, transcript: Transcript) -> float | None:
    """The correlation of its speech with the transcript's. None where that hardly pauses."""
    start = transcript.segments[0].start
    samples = load_audio(file, start, start + min(max(transcript.duration - start, 1), COMPARED))
    heard = VoiceDetector()(samples) >= SPEECH_BEGINS
    written = np.zeros_like(heard)
    for part in (part for segment in transcript.segments for part in segment.words or [segment]):
        first, last = (max(round((at - start) / FRAME_SECONDS), 0) for at in (part.start, part.end))
        written[first:last] = True
    if not 0 < written.mean() < MOST_SPEECH:
        return None
    return float(np.corrcoef(heard, written)[0, 1]) if heard.std() else 0.0
