"""How time and memory follow the audio's length: from half a second to hours, in files and live."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil

from asr_runtime import Recognizer, Segment
from asr_runtime.models.loading.builds import build_bundle
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus
from benchmarks.worker import peak_megabytes

CODECS = {"wav": "pcm_s16le", "m4a": "aac"}
MINUTE = 60 * SAMPLE_RATE


def short(speech: Floats, flags: argparse.Namespace) -> None:
    recognizer = Recognizer(corpus.model_source(flags.model), threads=1)
    for seconds in (0.5, 2, 20):
        clip = speech[SAMPLE_RATE // 2 :][: round(seconds * SAMPLE_RATE)]
        times = []
        for _ in range(5):
            began = time.perf_counter()
            recognizer.transcribe(clip, language="en")
            times.append(time.perf_counter() - began)
        print(f"{seconds} s on one thread: {statistics.median(times) * 1000:.0f} ms")


def files(speech: Floats, flags: argparse.Namespace) -> None:
    """The same 10 minutes once and 18 times, each in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        for kind in flags.formats:
            for repeats in (1, 18):
                path = Path(folder, f"speech.{kind}")
                _write(path, CODECS[kind], speech[: 10 * MINUTE], repeats)
                with multiprocessing.get_context("spawn").Pool(1) as process:
                    report = process.apply(_transcribe, (path, flags.model, flags.threads))
                print(f"{10 * repeats} min of {kind}: {report}", flush=True)


def live(speech: Floats, flags: argparse.Namespace) -> None:
    """The same minute 61 times through one stream, in blocks of a second, without waiting."""
    recognizer = Recognizer(corpus.model_source(flags.model), threads=flags.threads)
    stream = recognizer.stream(language="en")
    for minute in range(61):
        times, lags = [], []
        for block in np.split(speech[:MINUTE], 60):
            began = time.perf_counter()
            events = stream.feed(block)
            times.append(time.perf_counter() - began)
            lags += [stream.seconds - e.end for e in events if isinstance(e, Segment)][-1:]
        if minute in (1, 30, 60):
            print(
                f"after {minute} min: {statistics.median(times) * 1000:.0f} ms a block, finals "
                f"{statistics.median(lags):.2f} s behind, "
                f"{psutil.Process().memory_info().rss / 1e6:.0f} MB",
                flush=True,
            )


def build(speech: Floats, flags: argparse.Namespace) -> None:
    with multiprocessing.get_context("spawn").Pool(1) as process:
        print(process.apply(_build, (flags.model,)))


def _build(model: str) -> str:
    source = resolve(corpus.model_source(model))
    files = source if isinstance(source, Path) else Download(source).checkpoint()
    weights = sum(file.stat().st_size for file in files.glob("*.safetensors"))
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        build_bundle(files, Path(folder), "cpu", "int8")
    return (
        f"built from {weights / 1e6:.0f} MB of weights in {time.perf_counter() - began:.1f} s, "
        f"peak {peak_megabytes():.0f} MB"
    )


def _write(path: Path, codec: str, samples: Floats, repeats: int) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=SAMPLE_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        for block in np.array_split(samples, 100) * repeats:
            frame = av.AudioFrame.from_ndarray(block[None], "flt", "mono")
            frame.rate = SAMPLE_RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _transcribe(path: Path, model: str, threads: int | None) -> str:
    recognizer = Recognizer(corpus.model_source(model), threads=threads)
    began = time.perf_counter()
    times = [time.perf_counter() - began for _ in recognizer.segments(path, language="en")]
    return (
        f"first text in {times[0]:.1f} s, all in {times[-1]:.0f} s, peak {peak_megabytes():.0f} MB"
    )


def main() -> None:
    checks = {"short": short, "files": files, "live": live, "build": build}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--formats", nargs="+", choices=CODECS, default=list(CODECS))
    parser.add_argument("--threads", type=int)
    flags = parser.parse_args()
    speech = corpus.utterances("long")[0].samples
    print(f"{flags.model}; {corpus.machine()}")
    for name in flags.checks:
        checks[name](speech, flags)


if __name__ == "__main__":
    main()
