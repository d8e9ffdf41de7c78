"""Runs asr-runtime and its peers in turns, on the same weights, audio and threads."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr_runtime.apps.cli.tables import table
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.support.tensors import Floats
from benchmarks import corpus, peers, worker
from benchmarks.contender import Contender, cold_start

TURN = 5  # Clips. Short turns spread a noisy machine's moods evenly.
REST_SECONDS = 0.3  # For the last contender's threads to stop spinning.
COLD_START_SECONDS = 11
WORKLOADS = ("utterances", "long", "conversations", "start")


class Result(NamedTuple):
    speeds: list[float]  # In each run.
    word_error_rate: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="whisper-base")
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--against", nargs="*", choices=worker.LOADERS, help="default: the model's usual peers")
    add("--ggml", type=Path, metavar="FILE", help="the model in q8_0, which adds whisper.cpp")
    add("--sets", nargs="+", default=["clean"], help="such as clean, other or conversations")
    add("--every", type=int, default=1, metavar="N", help="take every Nth utterance")
    add("--minutes", type=float, help="of the long recording (default: all)")
    add("--runs", type=int, default=3)
    add("--beam-size", type=int, default=1)
    add("--threads", type=int, default=default_threads())
    flags = parser.parse_args()

    corpus.WORK.mkdir(parents=True, exist_ok=True)
    ends = np.cumsum([len(part.samples) for part in corpus.utterances("chapters")])
    np.save(cuts := corpus.WORK / "cuts.npy", ends)
    os.environ[worker.CUTS] = str(cuts)

    setups = {}
    for workload in flags.workloads:
        against = _usual_peers(workload, flags) if flags.against is None else flags.against
        chosen = {n: peers.set_up(n, flags.model, flags.ggml) for n in ["asr-runtime", *against]}
        setups |= chosen
        if workload == "start":
            _race_cold(chosen, flags)
        else:
            race(chosen, _clips(workload, flags), flags)
    print(corpus.machine())
    print(", ".join(dict.fromkeys(v for setup in setups.values() for v in peers.versions(setup))))


def _usual_peers(workload: str, flags: argparse.Namespace) -> list[str]:
    is_long = workload in ("long", "conversations")
    if "moonshine" in flags.model:  # Its makers' loop cannot cut a long recording.
        return [] if is_long else ["asr-runtime-no-vad", "moonshine-makers"]
    if "parakeet" in flags.model or flags.model == "auto":  # Nor can onnx-asr, so it gets pieces.
        whole = {"long": ["onnx-asr-ready-cut"], "conversations": ["onnx-asr-in-pieces"]}
        return whole.get(workload, ["onnx-asr", "onnx-asr-all-int8"])
    if workload == "conversations":
        return ["faster-whisper-batched", "faster-whisper-batched-5", "faster-whisper-vad-5"]
    batched = ["faster-whisper-batched"] if workload == "long" else []
    return ["openvino", *batched, "faster-whisper", *(["whisper.cpp"] if flags.ggml else [])]


def _clips(workload: str, flags: argparse.Namespace) -> list[corpus.Utterance]:
    if workload == "long":
        return [corpus.long_recording(flags.minutes)]
    if workload == "conversations":
        return corpus.utterances("conversations")
    return [clip for name in flags.sets for clip in corpus.utterances(name)[:: flags.every]]


def race(
    setups: dict[str, peers.Setup],
    clips: Sequence[corpus.Utterance],
    flags: argparse.Namespace,
    warm_up: Floats | None = None,
) -> dict[str, Result]:
    """Prints the table, and returns its main figures."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = [folder / f"{index}.npy" for index in range(len(clips))]
        for file, clip in zip(files, clips, strict=True):
            np.save(file, clip.samples)
        first = folder / "warm-up.npy"
        np.save(first, clips[0].samples[:160_000] if warm_up is None else warm_up)
        contenders = []
        for name, setup in setups.items():
            contenders.append(Contender(name, setup, flags.threads, flags.beam_size, stack))
            contenders[-1].ask(first)
        for _ in range(flags.runs):
            _take_turns(contenders, [*zip(files, (clip.language for clip in clips), strict=True)])

    audio = sum(clip.seconds for clip in clips)
    results = {}
    rows = [("", "TIMES REAL TIME", "OUR LEAD", "WER %", "CPU SECONDS", "PEAK MB")]
    for contender in contenders:
        answers = contender.runs[-1]
        cpu_seconds = (sum(answer.cpu_seconds for answer in run) for run in contender.runs)
        errors = corpus.word_error_rate(clips, [answer.text for answer in answers])
        result = results[contender.name] = Result([audio / s for s in contender.seconds], errors)
        rows.append(
            (
                contender.name,
                _spread(result.speeds, 1),
                _lead(contender.seconds, contenders[0].seconds),
                f"{errors:.2f}",
                f"{statistics.median(cpu_seconds):.0f}",
                f"{answers[-1].peak_megabytes:.0f}",
            )
        )
    _print(f"{len(clips)} clips, {audio / 60:.1f} min", rows, flags)
    return results


def _take_turns(contenders: Sequence[Contender], files: Sequence[tuple[Path, str]]) -> None:
    for contender in contenders:
        contender.runs.append([])
    for start in range(0, len(files), TURN):
        for contender in contenders:
            time.sleep(REST_SECONDS)
            contender.runs[-1] += starmap(contender.ask, files[start : start + TURN])


def _race_cold(setups: dict[str, peers.Setup], flags: argparse.Namespace) -> None:
    clip = min(corpus.utterances("clean"), key=lambda c: abs(c.seconds - COLD_START_SECONDS))
    # The first round is not counted: it builds what each keeps on disk.
    _, *rounds = (
        [cold_start(n, s, flags.threads, flags.beam_size, clip.samples) for n, s in setups.items()]
        for _ in range(flags.runs + 1)
    )
    seconds = list(zip(*rounds, strict=True))
    rows = [(n, _spread(s, 2), _lead(s, seconds[0])) for n, s in zip(setups, seconds, strict=True)]
    _print(f"a whole process for {clip.seconds:.0f} s", [("", "SECONDS", "OUR LEAD"), *rows], flags)


def _lead(theirs: Sequence[float], ours: Sequence[float]) -> str:
    leads = [a / b for a, b in zip(theirs, ours, strict=True)]
    return "" if theirs == ours else _spread(leads, 2)


def _spread(values: Sequence[float], digits: int) -> str:
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _print(work: str, rows: Sequence[Sequence[str]], flags: argparse.Namespace) -> None:
    print(
        f"{flags.model}, beam {flags.beam_size}, {flags.threads} threads, {work}; "
        f"median and range of {flags.runs} runs\n{table(rows)}\n",
        flush=True,
    )


if __name__ == "__main__":
    main()
