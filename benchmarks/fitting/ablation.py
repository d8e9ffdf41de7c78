"""Turns off each guard and repair in turn, and prints what that does to errors and time.

Each cell has the change in errors on the tuning half, and then on the held-out half. For `noise`,
an error is a clip with text. The time is that of the models, on one thread.
"""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.apps.evaluation.scoring import score
from benchmarks.data import trials
from benchmarks.data.corpus import Utterance
from benchmarks.fitting import replay

DECODER = "pipeline.decoding.decoder.SpanDecoder"


def _unchanged(self: object, value: Any, *_: object) -> Any:
    return value


# What to put in place of each name in asr_runtime.
SWITCHES: dict[str, tuple[str, object]] = {
    "edges of brief speech": (f"{DECODER}.with_edges", _unchanged),
    "filling skips": ("pipeline.decoding.review.Review._fill_skips", _unchanged),
    "replacing a broken hearing": ("pipeline.decoding.review.Review._successor", lambda *_: None),
    "screening noise": ("pipeline.decoding.no_speech.is_noise", lambda *_: False),
    "mending cuts": ("pipeline.decoding.revision._is_in_mid_sentence", lambda *_: False),
    "hearing loud sounds": ("audio.speech.spans.LOUD", 0),
    "hearing halls": ("audio.speech.detector.MISSED_FRAMES", np.inf),
    "raising faint speech": (
        "audio.speech.level._with_faint_speech_raised",
        lambda samples, _: samples,
    ),
}


@cache
def _errors(reference: str, text: str) -> int:
    return score(reference, text, "en").words.errors


def count(recognizer: Recognizer, clips: list[Utterance]) -> list[int]:
    errors = dict.fromkeys(trials.HALVES, 0)
    for clip in clips:
        result = recognizer.transcribe(clip.samples, language="en", numerals=False)
        errors[trials.half_of(clip)] += (
            _errors(clip.text, result.text) if clip.text else bool(result.text)
        )
    return list(errors.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", default=["parakeet", "whisper-base", "moonshine-tiny", "granite"]
    )
    flags, clock = replay.parse(parser)
    groups = {name: make() for name, make in trials.GROUPS.items()}

    def run(recognizer: Recognizer, switch: Callable[[], Any]) -> tuple[Any, float]:
        clock.seconds = 0.0
        with switch():
            return np.array([count(recognizer, clips) for clips in groups.values()]), clock.seconds

    for model in flags.models:
        usual, seconds = run(recognizer := replay.recognizer(model), nullcontext)
        rows = [
            (model, *groups, "time"),
            ("errors", *(f"{a} {b}" for a, b in usual), f"{seconds:.0f} s"),
        ]
        for name, (target, stand_in) in SWITCHES.items():
            found, taken = run(recognizer, partial(patch, f"asr_runtime.{target}", stand_in))
            changes = (f"{a:+d} {b:+d}" for a, b in found - usual)
            rows.append((f"without {name}", *changes, f"{taken / seconds - 1:+.0%}"))
        print(table(rows), flush=True)


if __name__ == "__main__":
    main()
