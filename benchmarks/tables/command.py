"""The time and memory of the whole `transcribe` command."""

import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from asr_runtime.audio.reading.load import SAMPLE
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks.data import corpus
from benchmarks.peers.worker import peak_megabytes
from benchmarks.tables import Rows


def measure() -> Rows:
    yield "", "Seconds", "Peak MB"
    talk = sorted((corpus.speech_folder() / "conversations").glob("*.flac"))
    speakers = ["--diarize"]
    speakers += ["--speaker-model", corpus.SPEAKER_MODEL] if corpus.SPEAKER_MODEL else []
    with tempfile.TemporaryDirectory() as folder:
        book, hour = Path(folder, "book.wav"), Path(folder, "hour.wav")
        soundfile.write(book, (long := corpus.long_recording()).samples, SAMPLE_RATE)
        repeated = np.resize(np.concatenate([*map(corpus.read, talk)]), 3600 * SAMPLE_RATE)
        soundfile.write(hour, repeated, SAMPLE_RATE)
        _cost(talk[0], *speakers)  # Whatever is missing is fetched and built here.
        yield "A sentence", *_cost(SAMPLE)
        yield f"{long.seconds / 60:.0f} minutes of an audiobook", *_cost(book)
        yield "An hour of conversation, with speakers", *_cost(hour, *speakers)


def _cost(*arguments: str | Path) -> tuple[str, str]:
    command = [Path(sysconfig.get_path("scripts"), "transcribe"), *arguments]
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(IndexError):  # It has just ended.
                peak = peak_megabytes(process.pid)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return f"{time.perf_counter() - began:.1f}", f"{peak:,.0f}"
