"""Runs another benchmark with VNNI and AVX-512 hidden from us and from the peers. Linux only.

The processor is still the newer one, so this stands in for an older machine and is not one.
"""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.corpus import WORK


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}\nGive a benchmark's name and its arguments.")
    WORK.mkdir(parents=True, exist_ok=True)
    source, library = Path(__file__).with_suffix(".c"), WORK / "without_vnni.so"
    compiler = [sys.executable, "-m", "ziglang", "cc", "-std=gnu23", "-O2", "-mcpu=x86_64"]
    subprocess.run([*compiler, "-Wall", "-Werror", "-shared", source, "-o", library], check=True)
    command = [sys.executable, "-m", f"benchmarks.{sys.argv[1]}", *sys.argv[2:]]
    sys.exit(subprocess.call(command, env=os.environ | {"LD_PRELOAD": str(library)}))


if __name__ == "__main__":
    main()
