"""The benchmark's side of a worker process."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks import worker
from benchmarks.command import seconds_for
from benchmarks.peers import Setup


class Answer(NamedTuple):
    text: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


class Contender:
    def __init__(self, name: str, setup: Setup, threads: int, beam: int, stack: ExitStack) -> None:
        self.name = name
        self.runs: list[list[Answer]] = []
        runtime = name.split()[0]  # A model's name may follow.
        command = [setup.python, worker.__file__, runtime, setup.model, str(threads), str(beam)]
        self._process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )

    def ask(self, audio: Path, language: str = "en") -> Answer:
        print(language, audio, file=self._process.stdin, flush=True)
        if not self._process.stdout or not (line := self._process.stdout.readline()):
            sys.exit(f"{self.name} stopped; its reason is above")
        return Answer(*json.loads(line))

    @property
    def seconds(self) -> list[float]:
        return [sum(answer.seconds for answer in run) for run in self.runs]


def cold_start(name: str, setup: Setup, threads: int, beam: int, samples: Floats) -> float:
    """Seconds from launch to exit. We run our real command; peers are spared decoding a file."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(array := Path(folder, "clip.npy"), samples)
        soundfile.write(wav := Path(folder, "clip.wav"), samples, SAMPLE_RATE)
        if name == "asr-runtime":
            flags = f"-l en --threads {threads} --beam-size {beam}".split()
            return seconds_for(wav, "-m", setup.model, *flags)
        began = time.perf_counter()
        with ExitStack() as stack:
            Contender(name, setup, threads, beam, stack).ask(array)
        return time.perf_counter() - began
