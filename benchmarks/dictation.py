"""`asr-runtime dictate` on a virtual desktop: its errors, its delay and its cost while idle.

Each recording is cut down to its speech, begins at the press and ends at the release. It needs the
programs of the tests of dictation, whose desktop it uses.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.apps.evaluation.scoring import normalise
from benchmarks import corpus
from benchmarks.corpus import Utterance

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

FRAME = 160  # Samples.
SPEECH_LEVEL = 0.05  # Of the loudest frame.
RIGHT_CTRL = "105"
PATIENCE, REST, IDLE = 10.0, 1.0, 30.0  # Seconds.


def trimmed(clip: Utterance) -> Utterance:
    samples = clip.samples[: len(clip.samples) // FRAME * FRAME]
    peaks = np.abs(samples).reshape(-1, FRAME).max(axis=1)
    loud = np.flatnonzero(peaks > SPEECH_LEVEL * peaks.max())
    return clip._replace(samples=samples[loud[0] * FRAME : (loud[-1] + 1) * FRAME])


def workloads(short: int, long: int) -> dict[str, list[Utterance]]:
    clips = [c for c in map(trimmed, corpus.utterances("clean")) if 3 < c.seconds < 7]
    minutes: list[list[Utterance]] = [[]]
    for part in corpus.utterances("chapters"):
        if sum(each.seconds for each in minutes[-1]) > 55:
            minutes.append([])
        minutes[-1].append(part)
    return {
        "5 s": clips[:: max(len(clips) // max(short, 1), 1)][:short],
        "60 s": [trimmed(corpus.joined(parts)) for parts in minutes[::2][:long]],
    }


def wrong_edges(clips: Sequence[Utterance], texts: Sequence[str]) -> list[str]:
    """The first and last words that are not the reference's."""
    wrong = []
    for clip, text in zip(clips, texts, strict=True):
        said, heard = (normalise(each, "en").split() or [""] for each in (clip.text, text))
        wrong += [f"{said[at]}: {heard[at]}" for at in (0, -1) if said[at] != heard[at]]
    return wrong


def main() -> None:
    from helpers.desktop import X11, dictating
    from helpers.room import opened_room

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--short", type=int, default=50)
    parser.add_argument("--long", type=int, default=7)
    flags = parser.parse_args()
    sets = {name: clips for name, clips in workloads(flags.short, flags.long).items() if clips}
    with Recognizer(flags.model) as recognizer:
        of_files = {
            name: [recognizer.transcribe(clip.samples).text for clip in clips]
            for name, clips in sets.items()
        }
    print(corpus.machine())
    rows = [("speech", "count", "median s", "longest s", "WER", "a file's WER")]
    with opened_room() as room, X11() as desktop, dictating("-m", flags.model) as process:
        field = desktop.text_field()
        for name, clips in sets.items():
            delays, texts = [], []
            for clip in clips:
                desktop.keys("key", "x", "ctrl+a", "BackSpace", "sleep", "0.3")
                before = len(field)
                desktop.keys("keydown", RIGHT_CTRL)
                room.play(clip.samples)
                released = time.monotonic()
                desktop.keys("keyup", RIGHT_CTRL)
                while len(field) == before and time.monotonic() < released + PATIENCE:
                    time.sleep(0.05)
                delays.append(field.at - released if field[-1] else PATIENCE)
                texts.append(field[-1])
                time.sleep(REST)
            rates = [corpus.word_error_rate(clips, each) for each in (texts, of_files[name])]
            figures = (statistics.median(delays), max(delays), *rates)
            rows.append((name, str(len(clips)), *(f"{figure:.2f}" for figure in figures)))
            print(f"{name}, wrong first and last words: {wrong_edges(clips, texts)}")
            print(f"{name}, the same from files: {wrong_edges(clips, of_files[name])}")
        family = [own := psutil.Process(process.pid), *own.children()]
        start = sum(sum(each.cpu_times()[:2]) for each in family)
        time.sleep(IDLE)
        used = sum(sum(each.cpu_times()[:2]) for each in family) - start
        megabytes = [round(each.memory_info().rss / 1e6) for each in family]
        print(table(rows))
        print(f"Idle: {100 * used / IDLE:.1f}% of a core. Memory of its processes: {megabytes} MB")


if __name__ == "__main__":
    main()
