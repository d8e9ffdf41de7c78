"""Checks an accelerator's text against the CPU's, and only then times it.

It needs no test data: without any, it uses the bundled sample.
"""

import argparse
import os
import sys
import time

import numpy as np

from asr_runtime import AsrError, Recognizer, load_audio
from asr_runtime.apps.cli.tables import table
from asr_runtime.audio.reading.load import SAMPLE
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks.data import corpus

MOST_DIFFERENT_WORDS = 3.0  # In percent. Rounding alone changes about 1.
WAYS = {"greedy": {}, "beam 5": {"beam_size": 5}, "hotwords": {"hotwords": ["Quilter", "fox"]}}


def clips_to_use(every: int) -> list[corpus.Utterance]:
    if os.environ.get("ASR_RUNTIME_TEST_SPEECH"):
        return corpus.utterances("clean")[::every]
    return [corpus.Utterance("sample", np.pad(load_audio(SAMPLE), SAMPLE_RATE), "")] * 8


def measure(model: str, flags: argparse.Namespace) -> list[tuple[str, ...]]:
    clips, rows = clips_to_use(flags.every), []
    audios, source = [clip.samples for clip in clips], corpus.model_source(model)
    exact = Recognizer(source, precision="float32")
    device = Recognizer(source, device=flags.device, precision=flags.precision)
    for way, keywords in WAYS.items():
        options = {"language": "en", "exact_window": True, **keywords}
        results = zip(clips, exact.transcribe_many(audios, **options), strict=True)
        expected = [clip._replace(text=result.text) for clip, result in results]
        runs = {
            "one by one": (device.transcribe(audio, **options) for audio in audios),
            "together": device.transcribe_many(audios, **options),
        }
        for name, run in runs.items():
            different = corpus.word_error_rate(expected, [result.text for result in run])
            if different > MOST_DIFFERENT_WORDS:
                sys.exit(f"{model}, {way}, {name}: {different:.1f}% of words differ from float32's")
            began = time.perf_counter()  # The check has paid for each new shape.
            for batch in [audios] if name == "together" else ([audio] for audio in audios):
                list(device.transcribe_many(batch, **options))
            speed = sum(clip.seconds for clip in clips) / (time.perf_counter() - began)
            rows.append((model, way, name, f"{different:.2f}", f"{speed:.1f}"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", default="auto")
    models = ["whisper-base", "parakeet", "whisper-large-v3-turbo"]
    parser.add_argument("--models", nargs="+", default=models)
    parser.add_argument("--every", type=int, default=8, metavar="N", help="take every Nth clip")
    flags = parser.parse_args()
    header = ("MODEL", "SEARCH", "CLIPS", "WORDS UNLIKE FLOAT32 %", "TIMES REAL TIME")
    try:
        for model in flags.models:
            print(table([header, *measure(model, flags)]), flush=True)
    except AsrError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
