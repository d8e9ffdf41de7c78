"""The memory that a second `transcribe` adds, while another process holds the same model."""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import soundfile

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks import corpus


def peak_private_bytes(audio: Path, model: str) -> int:
    command = [Path(sysconfig.get_path("scripts"), "transcribe"), audio, "-m", model]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_full_info().uss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit("transcribe failed")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["parakeet", "auto", "whisper-base"])
    parser.add_argument("--minutes", type=float, nargs="+", default=[0.2, 3, 10])
    flags = parser.parse_args()
    rows = [("PEAK PRIVATE MB FOR MINUTES", *map(str, flags.minutes))]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{minutes}.wav") for minutes in flags.minutes]
        for file, minutes in zip(files, flags.minutes, strict=True):
            soundfile.write(file, corpus.long_recording(minutes).samples, SAMPLE_RATE)
        for model in flags.models:
            first = Recognizer(model)
            first.transcribe(files[0], verify=model == "auto")  # It now holds all of the weights.
            rows.append((model, *(f"{peak_private_bytes(f, model) / 1e6:.0f}" for f in files)))
    print(table(rows))
    print(corpus.machine())


if __name__ == "__main__":
    main()
