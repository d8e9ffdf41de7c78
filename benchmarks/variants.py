"""Error rates of the same weights in other graphs: our targets, or foreign exports."""

import argparse
import time

from asr_runtime import Recognizer, Segment
from asr_runtime.engine.sessions.devices import TARGET_PRECISIONS
from asr_runtime.models.loading.builds import cached_bundle
from asr_runtime.store.names import resolve
from benchmarks import corpus


def load(variant: str, flags: argparse.Namespace) -> Recognizer:
    where, _, precision = variant.rpartition(":")
    source = corpus.model_source(flags.model)
    if where in TARGET_PRECISIONS:
        folder = cached_bundle(resolve(source), where, precision).folder
        return Recognizer(folder, device=flags.device)
    return Recognizer(where, precision=precision, checkpoint=source, device=flags.device)


def measure(recognizer: Recognizer, work: str, flags: argparse.Namespace) -> float:
    is_long = work in ("long", "live")
    clips = [corpus.long_recording(flags.minutes)] if is_long else corpus.utterances("clean")
    clips = clips[:: 1 if is_long else flags.every]
    if work == "live":
        stream = recognizer.stream(language="en", exact_window=True)
        events = stream.feed(clips[0].samples) + stream.finish()
        texts = [" ".join(event.text for event in events if isinstance(event, Segment))]
    else:
        results = recognizer.transcribe_many(
            (clip.samples for clip in clips),
            language="en",
            exact_window=True,
            beam_size=3 if work == "beam" else 1,
        )
        texts = [result.text for result in results]
    return corpus.word_error_rate(clips, texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("variants", nargs="+", metavar="WHERE:PRECISION", help="a target, or a folder of graphs")
    add("--model", default="whisper-tiny")
    add("--device", default="cpu")
    add("--work", nargs="+", choices=("clips", "beam", "long", "live"), default=["clips"])
    add("--every", type=int, default=6, metavar="N", help="take every Nth clip")
    add("--minutes", type=float, default=3, help="of the long recording")
    flags = parser.parse_args()
    for variant in flags.variants:
        recognizer, began = load(variant, flags), time.perf_counter()
        rates = ", ".join(f"{work} {measure(recognizer, work, flags):.2f}" for work in flags.work)
        print(f"{variant}: WER % {rates} ({time.perf_counter() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
