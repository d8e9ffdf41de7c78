"""The whole `transcribe` command: its first run after a download, and an hour with speakers."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from asr_runtime.audio.reading.load import SAMPLE
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks import corpus


def seconds_for(*arguments: str | Path, **environment: str) -> float:
    began = time.perf_counter()
    command = [Path(sys.executable).with_name("transcribe"), *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return time.perf_counter() - began


def first(model: str, folder: Path) -> str:
    """The first of the two builds fetches the weights, and leaves them in memory as that does."""
    runs = [seconds_for(SAMPLE, "-m", model, ASR_RUNTIME_CACHE=str(folder / n)) for n in "abb"]
    return f"From a finished download to the text: {runs[1]:.1f} s. The next time: {runs[2]:.1f} s"


def hour(model: str, folder: Path) -> str:
    """Every call and meeting, again and again."""
    files = sorted((corpus.speech_folder() / "conversations").glob("*.flac"))
    samples = np.resize(np.concatenate([*map(corpus.read, files)]), 3600 * SAMPLE_RATE)
    soundfile.write(path := folder / "hour.wav", samples, SAMPLE_RATE)
    own = os.environ.get("ASR_RUNTIME_TEST_SPEAKER_MODEL")
    flags = ["-m", model, "--diarize", *(["--speaker-model", own] if own else [])]
    before, seconds = sum(os.times()[2:4]), seconds_for(path, *flags)
    busy = (sum(os.times()[2:4]) - before) / seconds
    return f"An hour with speakers: {seconds / 60:.2f} minutes, with {busy:.2f} cores busy"


JOBS = {"first": first, "hour": hour}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--model", default="auto")
    flags = parser.parse_args()
    for job in flags.jobs:
        with tempfile.TemporaryDirectory() as folder:
            print(JOBS[job](corpus.model_source(flags.model), Path(folder)), flush=True)
    print(corpus.machine())


if __name__ == "__main__":
    main()
