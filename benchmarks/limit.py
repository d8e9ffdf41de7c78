"""This machine's arithmetic and memory rates, and each model's speed as a share of their limit.

A call of a graph can take no less than its products at those rates, nor than reading its weights.
Convolutions, norms, positions, caches and everything outside the graphs count as free.
"""

import argparse
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.engine.graph.layers import Affine
from asr_runtime.engine.graph.operators import linear
from asr_runtime.engine.graph.writer import Graph
from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.engine.sessions.providers import why_no_kernels
from asr_runtime.engine.sessions.session import Session
from asr_runtime.models.ctc.model import CtcModel
from asr_runtime.models.transducer.engines import TransducerEngine
from asr_runtime.support.tensors import Array
from benchmarks import corpus

ROWS, WIDTH = 384, 4096
TRIALS, REPEATS = 5, 10


class Work(NamedTuple):
    """Of one graph."""

    weights: int  # In its int8 products.
    weight_bytes: int
    attention: int  # Operations for each pair of frames.


def best_seconds(run: Callable[[], object], callers: int) -> float:
    def repeat(_: int) -> None:
        for _ in range(REPEATS):
            run()

    trials = []
    with ThreadPoolExecutor(callers) as threads:
        for _ in range(TRIALS):
            began = time.perf_counter()
            list(threads.map(repeat, range(callers)))
            trials.append((time.perf_counter() - began) / REPEATS / callers)
    return min(trials)


def product(dtype: type, rows: int, outputs: int, threads: int) -> Callable[[], object]:
    graph = Graph("product")
    if dtype is np.uint8 and not why_no_kernels():
        dtype, layer = np.float32, Affine(np.ones((outputs, WIDTH), np.float32), None)
        graph.output(
            "y", linear(graph.input("x", dtype, [rows, WIDTH]), layer), dtype, [rows, outputs]
        )
        return _runner(graph, np.ones((rows, WIDTH), dtype), threads)
    x, is_whole = graph.input("x", dtype, [rows, WIDTH]), dtype is np.uint8
    weight = np.ones((WIDTH, outputs), np.int8 if is_whole else dtype)
    result = graph.op("MatMulInteger" if is_whole else "MatMul", x, weight)
    graph.output("y", result, np.int32 if is_whole else dtype, [rows, outputs])
    return _runner(graph, np.ones((rows, WIDTH), dtype), threads)


def _runner(graph: Graph, x: Array, threads: int) -> Callable[[], object]:
    return partial(Session(graph.serialise(), Placement(threads)).run, {"x": x})


def operations_per_second(dtype: type, cores: int) -> float:
    """With every core at a product of its own."""
    return 2 * ROWS * WIDTH**2 / best_seconds(product(dtype, ROWS, WIDTH, 1), cores)


@cache
def reading_seconds(size: int, cores: int) -> float:
    """For weights of this size, since small ones stay in the processor's cache."""
    return best_seconds(product(np.float32, 1, max(size // (4 * WIDTH), 1), cores), 1)


@cache
def work_of(graph: str) -> Work:
    model = onnx.load(graph, load_external_data=False).graph
    shapes = {tensor.name: tensor.dims for tensor in model.initializer}
    weights = weight_bytes = width = 0
    for node in model.node:
        settings = {each.name: each.i for each in node.attribute}
        if node.op_type in ("MatMulInteger", "MatMulNBits", "Linear"):
            weight_bytes += (size := math.prod(shapes[node.input[1]]))
            weights += size * (2 if settings.get("bits") == 4 else 1)
        elif node.op_type == "LayerNormalization":
            (width,) = shapes[node.input[1]]
    kinds = ("Attention", "MultiHeadAttention", "Softmax")
    layers = sum(node.op_type in kinds for node in model.node)
    return Work(weights, weight_bytes, 4 * width * layers)  # Scores and values take 2 each.


def record_calls(calls: list[tuple[str, int]]) -> None:
    """The graph of each, and its frames or tokens."""
    run, encode, score = Binding.run, TransducerEngine.encode, CtcModel._run

    def noting_run(binding: Binding, *arguments: Any) -> None:
        run(binding, *arguments)
        arrays = binding._alive
        is_step = "step" in Path(binding.session.name).stem
        rows = arrays["input_ids"].size if is_step else arrays["encoder_hidden_states"].shape[1]
        calls.append((binding.session.name, rows))

    def noting_encode(engine: TransducerEngine, *features: Any) -> Any:
        calls.append((engine.encoder.name, len(frames := encode(engine, *features))))
        return frames

    def noting_score(model: CtcModel, features: Any) -> Any:
        calls.append((model.encoder.name, len(frames := score(model, features))))
        return frames

    Binding.run, TransducerEngine.encode, CtcModel._run = noting_run, noting_encode, noting_score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["parakeet", "whisper-base"])
    parser.add_argument("--sets", nargs="+", default=["long", "clean"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--minutes", type=float, help="of the long recording (default: all)")
    flags = parser.parse_args()
    cores, calls = default_threads(), list[tuple[str, int]]()
    record_calls(calls)
    workloads = {
        name: [corpus.long_recording(flags.minutes)]
        if name == "long"
        else corpus.utterances(name)[:: flags.every]
        for name in flags.sets
    }
    rows = [("MODEL", "WORK", "INT8 GOP/S", "FLOAT32 GFLOP/S", "LIMIT", "TIMES REAL TIME", "SHARE")]
    for model in flags.models:
        for name, clips in workloads.items():
            recognizer = Recognizer(corpus.model_source(model))
            recognizer.transcribe(clips[0].samples[:160_000])
            # Measured again each time, since a shared machine's speed drifts.
            whole, floating = (operations_per_second(t, cores) for t in (np.uint8, np.float32))
            attending = floating if why_no_kernels() else whole / 2  # Ours is in 16 bits.
            calls.clear()
            began = time.perf_counter()
            for clip in clips:
                recognizer.transcribe(clip.samples, language=clip.language)
            seconds, least = time.perf_counter() - began, 0.0
            for graph, count in calls:
                work = work_of(graph)
                arithmetic = (
                    2 * work.weights * count / whole + work.attention * count**2 / attending
                )
                least += max(arithmetic, reading_seconds(work.weight_bytes, cores))
            audio = sum(clip.seconds for clip in clips)
            figures = (whole / 1e9, floating / 1e9, audio / least, audio / seconds)
            rows.append((model, name, *(f"{f:.1f}" for f in figures), f"{least / seconds:.0%}"))
    print(table(rows))
    print(
        f"Memory gives {2**29 / reading_seconds(2**29, cores) / 1e9:.0f} GB/s; {corpus.machine()}"
    )


if __name__ == "__main__":
    main()
