"""Speed, errors and memory beside the peers, which take turns on the same weights and audio."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks.data import corpus
from benchmarks.peers.contender import Answer, Contender
from benchmarks.tables import Rows

OURS = "asr-runtime"
RUNTIMES = {
    "auto": [OURS],
    "parakeet": [OURS, "onnx-asr"],
    "whisper-small": [OURS],
    "whisper-base": [OURS, "`--exact-window`", "faster-whisper", "OpenVINO GenAI"],
    "moonshine-tiny": [OURS],
}
TURN_SECONDS = 30  # Of audio. Short turns spread a noisy machine's moods evenly.
REST_SECONDS = 0.1  # For the last contender's threads to stop spinning.
LONG_MINUTES = 5


class Point(NamedTuple):
    model: str
    runtime: str
    speed: float
    errors: float


def measure() -> Rows:
    workloads = {
        "Sentences": corpus.utterances("other"),
        "Audiobook": [corpus.long_recording(LONG_MINUTES)],
        "Conversations": corpus.utterances("conversations"),
    }
    # These make the default load all that English needs, and faster-whisper its batched path.
    long = workloads["Audiobook"][0].samples[-32 * SAMPLE_RATE :]
    doubted = corpus.read(corpus.speech_folder() / "reported-more/four-words-de.flac")
    with ExitStack() as stack:
        contenders = [Contender(m, each, stack) for m, own in RUNTIMES.items() for each in own]
        for contender in contenders:
            contender.ask(doubted)
            contender.ask(long)
        races = [_race(contenders, clips) for clips in workloads.values()]
    yield "Model", "Runtime", *(cell for name in workloads for cell in (name, "WER")), "Peak MB"
    for contender in contenders:
        cells = []
        for clips, race in zip(workloads.values(), races, strict=True):
            texts, seconds, peaks = zip(*race[contender], strict=True)
            speed = sum(clip.seconds for clip in clips) / sum(seconds)
            cells += [f"{speed:.1f}", f"{corpus.word_error_rate(clips, texts):.1f}"]
        yield contender.model, contender.name, *cells, f"{peaks[-1]:,.0f}"


def points(table: Sequence[Sequence[str]]) -> Iterator[Point]:
    """Those of the sentences, with default settings."""
    for model, name, speed, errors, *_ in table[1:]:
        if not name.startswith("`"):
            yield Point(model, name.rstrip(" .0123456789"), float(speed), float(errors))


def headline(table: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    found = {(point.model, point.runtime): point for point in points(table)}
    rows = [("Model", "Runtime", "Times real time", "Word errors, %")]
    for key in (
        ("auto", OURS),
        ("parakeet", OURS),
        ("parakeet", "onnx-asr"),
        ("whisper-base", OURS),
        ("whisper-base", "faster-whisper"),
        ("whisper-base", "OpenVINO GenAI"),
    ):
        rows.append((*key, str(found[key].speed), str(found[key].errors)))
    return rows


def _race(
    contenders: Sequence[Contender], clips: Sequence[corpus.Utterance]
) -> dict[Contender, list[Answer]]:
    turns: list[list[corpus.Utterance]] = []
    for clip in clips:
        if not turns or sum(each.seconds for each in turns[-1]) >= TURN_SECONDS:
            turns.append([])
        turns[-1].append(clip)
    answers: dict[Contender, list[Answer]] = {contender: [] for contender in contenders}
    for turn in turns:
        for contender in contenders:
            time.sleep(REST_SECONDS)
            answers[contender] += (contender.ask(clip.samples) for clip in turn)
    return answers
