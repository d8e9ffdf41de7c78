"""Makes lively talk of the real calls, whose turns lie far apart. A seed always gives the same."""

import csv
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asr_runtime import Segment
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks.data import corpus

SIDES = ("agent", "caller")
MARGIN = 0.1  # Seconds kept around a turn.


def calls() -> list[Path]:
    return sorted((corpus.speech_folder() / "conversations").glob("call-*.flac"))


def sides_of(path: Path) -> tuple[Floats, list[Segment]]:
    """Both channels at 16 kHz, and what is said in them."""
    samples, rate = soundfile.read(path, dtype="float32")
    with path.with_suffix(".turns.tsv").open(encoding="utf-8") as file:
        rows = [*csv.reader(file, delimiter="\t")][1:]
    said = [Segment(start=float(a), end=float(b), speaker=who, text=t) for a, b, who, t in rows]
    return soxr.resample(samples, rate, SAMPLE_RATE), said


def lively_call(seed: int) -> tuple[Floats, list[Segment]]:
    """Mixed down. Answers come at once or early, and listeners put in a word."""
    random = np.random.default_rng(seed)
    sides, said = sides_of(calls()[seed % len(calls())])
    mix, placed = np.zeros(2 * len(sides), np.float32), list[Segment]()
    replies = [turn for turn in said if len(turn.text.split()) == 1]

    def say(turn: Segment, start: float) -> float:
        first, last = (int(time * SAMPLE_RATE) for time in (turn.start - MARGIN, turn.end + MARGIN))
        sound = sides[max(first, 0) : last, SIDES.index(turn.speaker)]
        mix[int((start - MARGIN) * SAMPLE_RATE) :][: len(sound)] += sound
        end = start + turn.end - turn.start
        placed.append(Segment(start=start, end=end, speaker=turn.speaker, text=turn.text))
        return end

    ends, last = dict.fromkeys(SIDES, 0.5), None
    for turn in said:
        start = max(max(ends.values()) + random.normal(0.1, 0.25), ends[turn.speaker] + 0.15)
        others = [reply for reply in replies if reply.speaker != turn.speaker]
        if turn.speaker == last and others and random.random() < 0.4:
            reply = others[random.integers(len(others))]
            start = say(reply, max(start, ends[reply.speaker])) + random.normal(0, 0.15)
        ends[last := turn.speaker] = say(turn, max(start, ends[turn.speaker]))
    return mix[: int((max(ends.values()) + 1) * SAMPLE_RATE)], placed
