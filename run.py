"""Runs asr-runtime from a clone, in an environment that it makes and fills by itself.

python run.py transcribe AUDIO...     the `transcribe` command
python run.py asr-runtime ...         the `asr-runtime` command
python run.py test [ARGUMENTS]        the tests; tests/unit is the quick tier
python run.py lint                    the checks of the Python, the C and the page
python run.py benchmark [NAME]        measures the docs' figures, or runs a module of benchmarks/
python run.py python ...              Python, with all that the tests need
python run.py constraints             moves constraints.txt on to the newest versions
"""

import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")
PROJECT, CONSTRAINTS = ROOT / "pyproject.toml", ROOT / "constraints.txt"
C_SOURCES = sorted(ROOT.glob("asr_runtime/engine/kernels/*.[ch]"))
# The commands and flags that need each extra.
EXTRAS = {
    "desktop": {"dictate", "record"},
    "evaluate": {"evaluate"},
    "serve": {"serve"},
    "speakers": {"--diarize", "--speakers", "--voice", "--voices-from", "evaluate", "serve"},
}
NEWEST_ON_INTEL_MACS = 13  # Python 3.13.
PAGE_CHECKS = (["typescript@7.1.2"], ["prettier@3.10.3", "--check", "asr_runtime/apps/server/page"])


def install(extra: str) -> None:
    """Only the first time, and again when the requirements or the kernels have changed."""
    files = [PROJECT, CONSTRAINTS, ROOT / "hatch_build.py", *C_SOURCES]
    wanted = hashlib.sha256(b"".join(map(Path.read_bytes, files)) + bytes(ROOT)).hexdigest()
    receipt = ENVIRONMENT / f"installed-{extra or 'base'}"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    project = f"{ROOT}[{extra}]" if extra else str(ROOT)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", project]
    pip += ["--constraint", str(CONSTRAINTS)]
    if subprocess.call(pip, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit("The installation failed; pip's reason is above.")
    receipt.write_text(wanted)


def check_python() -> None:
    """pip would only say that it found no onnxruntime."""
    known = [int(minor) for minor in re.findall(r"Python :: 3\.(\d+)", PROJECT.read_text("utf-8"))]
    is_intel_mac = (sys.platform, platform.machine()) == ("darwin", "x86_64")
    oldest, newest = min(known), NEWEST_ON_INTEL_MACS if is_intel_mac else max(known)
    if not (3, oldest) <= sys.version_info[:2] <= (3, newest):
        sys.exit(
            f"asr-runtime needs Python 3.{oldest} to 3.{newest} on this system, for which "
            f"onnxruntime has wheels, and this is {platform.python_version()}."
        )


def refresh_constraints() -> int:
    """Users' libraries first, so that they have wheels on the systems that PyTorch has left."""
    command = [PYTHON, "-m", "uv", "pip", "compile", PROJECT.name, "--quiet", "--universal"]
    command += ["--python-version", "3.11", "--no-annotate", "--no-header"]
    with tempfile.TemporaryDirectory() as folder:
        for_users, for_all = (Path(folder, name) for name in ("users.txt", "all.txt"))
        first = [*(f"--extra={extra}" for extra in EXTRAS), f"--output-file={for_users}"]
        then = ["--no-config", "--all-extras", f"--constraint={for_users}", f"-o{for_all}"]
        if status := call(*command, *first, folder=ROOT) or call(*command, *then, folder=ROOT):
            return status
        heading = b"# The versions that are tested. `python run.py constraints` writes this file.\n"
        CONSTRAINTS.write_bytes(heading + for_all.read_bytes())
    return 0


def call(*command: str, folder: Path | None = None) -> int:
    with subprocess.Popen(command, cwd=folder) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle.
        status = process.wait()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return status


def lint_page() -> int:
    if not (npx := shutil.which("npx")):
        sys.exit("Checking the page needs Node.js, with npx.")
    return max(call(npx, "--yes", *check, folder=ROOT) for check in PAGE_CHECKS)


def main(job: str = "", *arguments: str) -> int:
    check_python()
    if job in ("transcribe", "asr-runtime"):
        typed = {argument.partition("=")[0] for argument in arguments}
        install(",".join(extra for extra, words in EXTRAS.items() if typed & words))
        return call(str(PROGRAMS / job), *arguments)
    if job == "benchmark":
        is_named = arguments and not arguments[0].startswith("-")
        name, *rest = arguments if is_named else ("report", *arguments)
        install("evaluate" if name == "device" else "test")  # A GPU's user is spared torch.
        os.environ["PYTHONPATH"] = str(ROOT)
        return call(PYTHON, "-m", f"benchmarks.{name}", *rest)
    if job not in ("test", "lint", "python", "constraints"):
        sys.exit(__doc__)
    install("test")
    if job == "lint":
        checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
        checks.append(["clang-format", "--dry-run", "--Werror", *map(str, C_SOURCES)])
        statuses = [call(str(PROGRAMS / name), *rest, folder=ROOT) for name, *rest in checks]
        return max(*statuses, lint_page())
    if job == "constraints":
        return refresh_constraints()
    if job == "test":
        return call(PYTHON, "-m", "pytest", *arguments, folder=ROOT)
    return call(PYTHON, *arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
