"""Where our time goes, stage by stage."""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.audio.speech.segmenter import Segmenter
from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.models.families.parakeet import Parakeet
from asr_runtime.models.framewise import search
from asr_runtime.models.seq2seq.family import Seq2SeqFamily
from asr_runtime.models.seq2seq.search import Beam
from asr_runtime.models.seq2seq.span import Seq2SeqSpan
from asr_runtime.models.transducer.engines import TransducerEngine
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from benchmarks.data import corpus


def time_stages(seconds: Counter[str]) -> None:
    def timed(owner: type, method: str, stage: Callable[[Any], str]) -> None:
        original = getattr(owner, method)

        def wrapper(self: Any, *arguments: Any, **keywords: Any) -> Any:
            began = time.perf_counter()
            result = original(self, *arguments, **keywords)
            seconds[stage(self)] += time.perf_counter() - began
            return result

        setattr(owner, method, wrapper)

    timed(Binding, "run", lambda binding: Path(binding.session.name).stem)
    timed(TransducerEngine, "encode", lambda _: "encoder")
    timed(Parakeet, "features", lambda _: "features")
    timed(search.Rules, "extend", lambda _: "search")
    timed(Segmenter, "feed", lambda _: "voice detection")
    timed(Beam, "update", lambda _: "search")
    timed(Seq2SeqSpan, "_attempt", lambda _: "alignment and guards")
    timed(SpanDecoder, "judge", lambda _: "alignment and guards")
    for family in Seq2SeqFamily.__subclasses__():
        timed(family, "window", lambda _: "features")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--minutes", type=float, help="of the long recording (default: all)")
    flags = parser.parse_args()
    seconds = Counter[str]()
    time_stages(seconds)
    workloads = {
        "UTTERANCES": (corpus.utterances("clean")[:: flags.every], None),
        # On several threads the stages of different spans would overlap.
        "LONG, ONE THREAD": ([corpus.long_recording(flags.minutes)], 1),
    }
    print(f"{flags.model}, milliseconds for each second of audio; {corpus.machine()}")
    for name, (clips, threads) in workloads.items():
        recognizer = Recognizer(corpus.model_source(flags.model), threads=threads)
        recognizer.transcribe(clips[0].samples[:160_000])
        seconds.clear()
        began = time.perf_counter()
        for clip in clips:
            recognizer.transcribe(clip.samples, language="en")
        whole, audio = time.perf_counter() - began, sum(clip.seconds for clip in clips)
        parts = [*seconds.most_common(), ("the rest", whole - seconds.total()), ("all", whole)]
        print(table([(name, ""), *((stage, f"{1000 * s / audio:.1f}") for stage, s in parts)]))


if __name__ == "__main__":
    main()
