"""The benchmark's side of a worker process."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.support.tensors import Floats
from benchmarks.peers import setups, worker


class Answer(NamedTuple):
    text: str
    seconds: float
    peak_megabytes: float


class Contender:
    def __init__(self, model: str, runtime: str, stack: ExitStack) -> None:
        setup = setups.set_up(runtime, model)
        self.model, self.name = model, f"{runtime} {setups.version(runtime, setup)}".strip()
        self._file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "audio.npy")
        command = [setup.python, worker.__file__, runtime, setup.model, str(default_threads())]
        self._process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )

    def ask(self, samples: Floats) -> Answer:
        np.save(self._file, samples)
        print(self._file, file=self._process.stdin, flush=True)
        if not self._process.stdout or not (line := self._process.stdout.readline()):
            sys.exit(f"{self.name} stopped; its reason is above")
        return Answer(*json.loads(line))
