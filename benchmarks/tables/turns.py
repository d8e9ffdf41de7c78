"""Cut-offs in mid-turn against the delay at true ends, on each side of the calls by itself.

A turn lasts until the other speaker has the floor. Delays are in the audio's time.
"""

import csv
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr

from asr_runtime import Recognizer, Segment
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks.data import corpus
from benchmarks.tables import Rows

SIDES = ("agent", "caller")  # By channel.
BLOCK = 512
WAYS = {
    "`--turn-end words`": {"turn_end": "words"},
    "The default pause": {},
    "`--pause 1`": {"pause": 1.0},
}
SLACK = 0.3  # Seconds by which the reference's times may be out.
LAST_SILENCE = 4  # Seconds.


class Side(NamedTuple):
    samples: Floats
    turns: list[tuple[float, float]]


class End(NamedTuple):
    spoken: float  # When its last word was.
    decided: float


def sides(call: Path) -> Iterator[Side]:
    channels, rate = soundfile.read(call, dtype="float32")
    with call.with_suffix(".turns.tsv").open(encoding="utf-8") as file:
        rows = [*csv.DictReader(file, delimiter="\t")]
    # What is said within the other's speech does not take the floor.
    rows = [row for row in rows if not any(_lies_within(row, other) for other in rows)]
    turns = [[*group] for _, group in groupby(rows, lambda row: row["speaker"])]
    for samples, name in zip(channels.T, SIDES, strict=True):
        own = [turn for turn in turns if turn[0]["speaker"] == name]
        yield Side(
            np.pad(soxr.resample(samples, rate, SAMPLE_RATE), (0, LAST_SILENCE * SAMPLE_RATE)),
            [(float(turn[0]["start"]), float(turn[-1]["end"])) for turn in own],
        )


def _lies_within(row: dict[str, str], other: dict[str, str]) -> bool:
    return float(other["start"]) < float(row["start"]) and float(row["end"]) < float(other["end"])


def ends(recognizer: Recognizer, samples: Floats, **keywords: Any) -> Iterator[End]:
    stream, spoken = recognizer.stream(language="en", partials=False, **keywords), None
    for at in range(0, len(samples), BLOCK):
        events = stream.feed(samples[at : at + BLOCK])
        for event in (event for event in events if isinstance(event, Segment)):
            spoken = event.end if event.text else spoken
            if event.ends_utterance and spoken is not None:
                yield End(spoken, (at + BLOCK) / SAMPLE_RATE)
                spoken = None


def measure() -> Rows:
    yield "", "Cut-offs in mid-turn", "True ends", "Median wait, s"
    calls = sorted((corpus.speech_folder() / "conversations").glob("call-*.flac"))
    heard = [side for call in calls[1::2] for side in sides(call)]  # The others chose the waits.
    with Recognizer() as recognizer:
        for name, keywords in WAYS.items():
            cut_offs, delays = 0, []
            for samples, turns in heard:
                found = [*ends(recognizer, samples, **keywords)]
                for start, end in turns:
                    if own := [each for each in found if start < each.spoken < end + SLACK]:
                        cut_offs += len(own) - 1
                        delays.append(own[-1].decided - own[-1].spoken)
            yield name, str(cut_offs), str(len(delays)), f"{median(delays):.2f}"
