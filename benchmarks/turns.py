"""Cut-offs in mid-turn against the delay at true ends, on each side of the calls by itself.

A turn lasts until the other speaker has the floor. Delays are in the audio's time, and `--timed`
measures instead what decoding adds to them, with partials and on all cores.
"""

import argparse
import csv
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr

from asr_runtime import Recognizer, Segment
from asr_runtime.apps.cli.tables import table
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus, replay

SIDES = ("agent", "caller")  # By channel.
BLOCK = 512
PAUSES = (0.3, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0)
SLACK = 0.3  # Seconds by which the reference's times may be out.
LAST_SILENCE = 4  # Seconds.


class Side(NamedTuple):
    samples: Floats
    turns: list[tuple[float, float]]


class End(NamedTuple):
    spoken: float  # When its last word was.
    decided: float
    given: float  # If the audio came in real time.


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
    stream, spoken, clock = recognizer.stream(language="en", **keywords), None, 0.0
    for at in range(0, len(samples), BLOCK):
        began, now = time.perf_counter(), (at + BLOCK) / SAMPLE_RATE
        events = stream.feed(samples[at : at + BLOCK])
        clock = max(clock, now) + time.perf_counter() - began
        for event in (event for event in events if isinstance(event, Segment)):
            spoken = event.end if event.text else spoken
            if event.ends_utterance and spoken is not None:
                yield End(spoken, now, clock)
                spoken = None


def print_times(recognizer: Recognizer, heard: Sequence[Side]) -> None:
    rows = [("TURN END", "FINALS", "MEDIAN MS AFTER THE DECISION", "90%")]
    for turn_end in ("words", "pause"):
        found = (end for side in heard for end in ends(recognizer, side.samples, turn_end=turn_end))
        late = [1000 * (end.given - end.decided) for end in found]
        rows.append(
            (turn_end, str(len(late)), *(f"{ms:.0f}" for ms in np.quantile(late, (0.5, 0.9))))
        )
    print(f"{table(rows)}\n{corpus.machine()}")


def measure(recognizer: Recognizer, heard: Sequence[Side], **keywords: Any) -> list[str]:
    cut_offs, delays = 0, []
    for samples, turns in heard:
        found = [*ends(recognizer, samples, partials=False, **keywords)]
        for start, end in turns:
            if own := [each for each in found if start < each.spoken < end + SLACK]:
                cut_offs += len(own) - 1
                delays.append(own[-1].decided - own[-1].spoken)
    spread = (median(delays), fmean(delays), np.quantile(delays, 0.9))
    return [str(cut_offs), str(len(delays)), *(f"{seconds:.2f}" for seconds in spread)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--calls", type=int, nargs="+", help="their places by name, from 0")
    parser.add_argument("--timed", action="store_true")
    is_timed = parser.parse_known_args()[0].timed
    flags = parser.parse_args() if is_timed else replay.parse(parser)[0]
    calls = sorted((corpus.speech_folder() / "conversations").glob("call-*.flac"))
    heard = [side for at in flags.calls or range(len(calls)) for side in sides(calls[at])]
    if is_timed:
        print_times(Recognizer(corpus.model_source(flags.model)), heard)
        return
    recognizer = replay.recognizer(flags.model)
    rows = [("TURN END", "PAUSE", "CUT-OFFS", "TRUE ENDS", "MEDIAN DELAY", "MEAN", "90%")]
    for turn_end, pauses in (("words", (0.3, 0.5, 1.0)), ("pause", PAUSES)):
        for pause in pauses:
            figures = measure(recognizer, heard, turn_end=turn_end, pause=pause)
            rows.append((turn_end, f"{pause:g}", *figures))
    print(f"{table(rows)}\n{corpus.machine()}")


if __name__ == "__main__":
    main()
