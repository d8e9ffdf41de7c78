"""Runs asr-runtime and its peers in turns, on the same weights, audio and threads."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr_runtime.cli.tables import table
from asr_runtime.engine.threads import default_threads
from benchmarks import corpus, peers, worker

TURN = 5  # Clips. Short turns spread a noisy machine's moods evenly.
REST_SECONDS = 0.3  # For the last contender's threads to stop spinning.


class Answer(NamedTuple):
    text: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


class Contender:
    def __init__(self, name: str, flags: argparse.Namespace, stack: ExitStack) -> None:
        self.name = name
        self.setup = peers.set_up(name, flags.model)
        self.runs: list[list[Answer]] = []
        command = [self.setup.python, worker.__file__, name, self.setup.model]
        command += [str(flags.threads), str(flags.beam_size)]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._process = stack.enter_context(process)

    def ask(self, audio: Path) -> Answer:
        print(audio, file=self._process.stdin, flush=True)
        if not self._process.stdout or not (line := self._process.stdout.readline()):
            sys.exit(f"{self.name} stopped; its reason is above")
        return Answer(*json.loads(line))

    @property
    def seconds(self) -> list[float]:
        return [sum(answer.seconds for answer in run) for run in self.runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="whisper-base")
    add("--against", nargs="*", choices=worker.LOADERS, help="default: the model's usual peers")
    add("--sets", nargs="+", default=["clean"], help="clean, other, spontaneous or long")
    add("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    add("--runs", type=int, default=3)
    add("--beam-size", type=int, default=1)
    add("--threads", type=int, default=default_threads())
    flags = parser.parse_args()
    usual = (
        ["asr-runtime-no-vad", "moonshine-makers"]
        if "moonshine" in flags.model
        else ["faster-whisper"]
    )
    names = ["asr-runtime", *(usual if flags.against is None else flags.against)]
    clips = [clip for name in flags.sets for clip in corpus.utterances(name)[:: flags.every]]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = [folder / f"{index}.npy" for index in range(len(clips))]
        for file, clip in zip(files, clips, strict=True):
            np.save(file, clip.samples)
        np.save(warm_up := folder / "warm-up.npy", clips[0].samples[:160_000])
        contenders = []
        for name in names:
            contenders.append(Contender(name, flags, stack))
            contenders[-1].ask(warm_up)
        for _ in range(flags.runs):
            _run(contenders, files)
    _report(contenders, clips, flags)


def _run(contenders: Sequence[Contender], files: Sequence[Path]) -> None:
    for contender in contenders:
        contender.runs.append([])
    for start in range(0, len(files), TURN):
        for contender in contenders:
            time.sleep(REST_SECONDS)
            contender.runs[-1] += map(contender.ask, files[start : start + TURN])


def _report(
    contenders: Sequence[Contender], clips: Sequence[corpus.Utterance], flags: argparse.Namespace
) -> None:
    def spread(values: list[float], digits: int) -> str:
        low, middle, high = min(values), statistics.median(values), max(values)
        return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

    audio = sum(clip.seconds for clip in clips)
    rows = [("", "TIMES REAL TIME", "OUR LEAD", "WER %", "CPU SECONDS", "PEAK MB")]
    for contender in contenders:
        answers = contender.runs[-1]
        leads = [a / b for a, b in zip(contender.seconds, contenders[0].seconds, strict=True)]
        rows.append(
            (
                contender.name,
                spread([audio / seconds for seconds in contender.seconds], 1),
                spread(leads, 2) if contender is not contenders[0] else "",
                f"{corpus.word_error_rate(clips, [answer.text for answer in answers]):.2f}",
                f"{sum(answer.cpu_seconds for answer in answers):.0f}",
                f"{answers[-1].peak_megabytes:.0f}",
            )
        )
    print(
        f"{flags.model}, beam {flags.beam_size}, {flags.threads} threads, {len(clips)} clips of "
        f"{'+'.join(flags.sets)} ({audio / 60:.1f} min), median and range of {flags.runs} runs"
    )
    print(table(rows))
    print(corpus.machine())
    print(", ".join(dict.fromkeys(v for c in contenders for v in peers.versions(c.setup))))


if __name__ == "__main__":
    main()
