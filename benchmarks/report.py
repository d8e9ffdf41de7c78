"""Measures every figure that the docs quote, and writes their tables and the chart.

Finished tables are kept, so an interrupted run goes on. They are measured again when the package or
their own module has changed.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from pkgutil import iter_modules
from zlib import crc32

from asr_runtime.apps.cli.tables import table
from benchmarks import chart, tables
from benchmarks.data import corpus
from benchmarks.tables import speed

Table = Sequence[Sequence[str]]
NAMES = [module.name for module in iter_modules(tables.__path__)]
PAGES = ("README.md", "docs/benchmarks.md")
PLACE = re.compile(r"(<!-- measured: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def measure(name: str) -> Table:
    return [*import_module(f"{tables.__name__}.{name}").measure()]


def kept(name: str, folder: Path, *, again: bool) -> Table:
    method = Path(*tables.__path__, f"{name}.py").read_bytes()
    if not (path := folder / f"{name}-{crc32(method):x}.json").exists() or again:
        print(f"Measuring {name}", file=sys.stderr)
        # In a new process, which has no model of an earlier table in its memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows = process.submit(measure, name).result()
        print(table(rows), flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows))
    return json.loads(path.read_text())


def markdown(rows: Table) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def fill(page: Path, texts: Mapping[str, str]) -> None:
    text = PLACE.sub(lambda at: f"{at[1]}\n{texts[at[2]]}\n\n{at[3]}", page.read_text("utf-8"))
    page.write_text(text, "utf-8", newline="\n")


def latest_commit() -> str:
    """The last one that changed the package, since a commit of the figures changes none."""

    def git(*words: str) -> str:
        command = ["git", *words, "--", "asr_runtime"]
        return subprocess.check_output(command, cwd=corpus.ROOT, text=True).strip()

    if git("status", "--porcelain"):
        sys.exit("Commit your changes to asr_runtime first, so that the figures can name a commit.")
    return git("log", "-1", "--format=%h")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py benchmark", description=__doc__)
    parser.add_argument(
        "--again", nargs="+", choices=NAMES, default=[], help="measure these tables anew"
    )
    flags = parser.parse_args()
    corpus.speech_folder()
    commit, machine = latest_commit(), corpus.machine()
    folder = corpus.WORK / "tables" / re.sub(r"\W+", "-", f"{commit} {machine}")
    # Speed comes first, since it needs the most to be set up.
    order = sorted(NAMES, key=lambda name: name != "speed")
    found = {name: kept(name, folder, again=name in flags.again) for name in order}
    texts = {name: markdown(rows) for name, rows in found.items()}
    texts["headline"] = markdown(speed.headline(found["speed"]))
    texts["machine"] = f"The code is that of commit `{commit}`, and the machine is {machine}."
    for page in PAGES:
        fill(corpus.ROOT / page, texts)
    chart.draw([*speed.points(found["speed"])], corpus.ROOT / "docs/tradeoff.svg")


if __name__ == "__main__":
    main()
