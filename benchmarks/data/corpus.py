"""The recordings and models that the benchmarks use."""

import os
import platform
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile
import soxr

from asr_runtime.apps.evaluation.clips import load_clips
from asr_runtime.apps.evaluation.scoring import rate, score
from asr_runtime.engine.kernels.library import chosen_library
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.engine.sessions.providers import why_no_kernels
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build" / "benchmarks"
SPEAKER_MODEL = os.environ.get("ASR_RUNTIME_TEST_SPEAKER_MODEL")


class Utterance(NamedTuple):
    name: str
    samples: Floats
    text: str
    language: str = "en"

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def speech_folder() -> Path:
    if not (folder := os.environ.get("ASR_RUNTIME_TEST_SPEECH")):
        sys.exit(
            "Set ASR_RUNTIME_TEST_SPEECH to the folder of test speech; see docs/development.md"
        )
    return Path(folder)


def model_source(model: str) -> str:
    """Moonshine comes from the test weights where they are given."""
    folder = os.environ.get("ASR_RUNTIME_TEST_MOONSHINE")
    return str(Path(folder, "checkpoint")) if folder and model == "moonshine-tiny" else model


def utterances(name: str) -> list[Utterance]:
    """One of the sets, as mono at 16 kHz."""
    return [
        Utterance(clip.path.name, read(clip.path), clip.reference, clip.language or "en")
        for clip in load_clips(speech_folder() / name).clips
        if clip.reference
    ]


def long_recording(minutes: float | None = None) -> Utterance:
    """The chapters joined, or as many of their utterances as fit in that time."""
    parts = utterances("chapters")
    ends = np.cumsum([part.seconds for part in parts])
    return joined(parts[: int((ends <= 60 * minutes).sum())] if minutes else parts)


def read(path: Path | BinaryIO) -> Floats:
    channels, sample_rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = channels.mean(axis=1)
    return (
        samples if sample_rate == SAMPLE_RATE else soxr.resample(samples, sample_rate, SAMPLE_RATE)
    )


def joined(parts: Sequence[Utterance]) -> Utterance:
    samples = np.concatenate([part.samples for part in parts])
    return Utterance("long", samples, " ".join(part.text for part in parts))


def word_times() -> dict[str, list[tuple[str, float, float]]]:
    """For each clip, some of its words with their start and end."""
    times: dict[str, list[tuple[str, float, float]]] = {}
    for line in (speech_folder() / "word-times.tsv").read_text("utf-8").splitlines()[1:]:
        name, word, start, end = line.split("\t")
        times.setdefault(name, []).append((word, float(start), float(end)))
    return times


def bare(word: str) -> str:
    """As the references spell it."""
    return re.sub(r"[^\w']", "", word).upper()


def word_error_rate(clips: Sequence[Utterance], texts: Sequence[str]) -> float:
    pairs = zip(clips, texts, strict=True)
    return rate([score(clip.text, text, clip.language).words for clip, text in pairs]).value


def machine() -> str:
    processor = platform.processor()
    if Path("/proc/cpuinfo").exists():
        details = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
        if "model name" in details:  # A virtual machine's name does not tell the generation.
            processor = "{model name} (family {cpu family}, model {model})".format_map(details)
    kernels = "no kernels" if why_no_kernels() else f"`{chosen_library().stem}`"
    return (
        f"{default_threads()} cores of {processor} with {kernels}, {platform.system()}, "
        f"Python {platform.python_version()} and onnxruntime {version('onnxruntime')}"
    )
