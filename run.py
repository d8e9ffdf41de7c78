"""Runs asr-runtime from a clone, in an environment that it makes and fills by itself.

python run.py transcribe AUDIO...     the `transcribe` command
python run.py asr-runtime ...         the `asr-runtime` command
python run.py test [ARGUMENTS]        the tests; tests/unit is the quick tier
python run.py lint                    ruff, mypy, import-linter, TypeScript and Prettier
python run.py benchmark NAME ...      one of the modules in benchmarks/
python run.py python ...              Python, with all that the tests need
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")
# The commands and flags that need each extra.
EXTRAS = {
    "evaluate": {"evaluate"},
    "serve": {"serve"},
    "speakers": {"--diarize", "--speakers", "--voice", "--voices-from", "evaluate", "serve"},
}
PAGE_CHECKS = (["typescript@7.1.2"], ["prettier@3.10.3", "--check", "asr_runtime/server/page"])


def install(extra: str) -> None:
    """Only the first time, and again when pyproject.toml has changed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    receipt = ENVIRONMENT / f"installed-{extra or 'base'}"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    project = f"{ROOT}[{extra}]" if extra else str(ROOT)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", project]
    if subprocess.call(pip, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit("The installation failed; pip's reason is above.")
    receipt.write_text(wanted)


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
    if sys.version_info < (3, 11):  # noqa: UP036  (any Python may be asked to run this file)
        sys.exit("asr-runtime needs Python 3.11 or later.")
    if job in ("transcribe", "asr-runtime"):
        typed = {argument.partition("=")[0] for argument in arguments}
        install(",".join(extra for extra, words in EXTRAS.items() if typed & words))
        return call(str(PROGRAMS / job), *arguments)
    if job == "benchmark" and arguments:
        install("benchmark")
        os.environ["PYTHONPATH"] = str(ROOT)
        return call(PYTHON, "-m", f"benchmarks.{arguments[0]}", *arguments[1:])
    if job not in ("test", "lint", "python"):
        sys.exit(__doc__)
    install("test")
    if job == "lint":
        checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
        statuses = [call(str(PROGRAMS / name), *rest, folder=ROOT) for name, *rest in checks]
        return max(*statuses, lint_page())
    if job == "test":
        return call(PYTHON, "-m", "pytest", *arguments, folder=ROOT)
    return call(PYTHON, *arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
