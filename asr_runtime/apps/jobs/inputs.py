"""Finds the files to transcribe, and gives each a name of its own for its outputs."""

import glob
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from asr_runtime.audio.reading.folders import MEDIA_SUFFIXES, recordings_in
from asr_runtime.audio.reading.inputs import no_such_file

STANDARD_INPUT = "-"


class Input(NamedTuple):
    path: str
    stem: Path  # Its outputs are this plus a format's suffix, under the output folder.
    problem: str | None = None  # Known before any attempt to read it.


def find_inputs(given: Sequence[str]) -> list[Input]:
    paths = [match for text in given for match in _expanded(text)]
    found: dict[str, Input] = {}
    stem = partial(_stem, cache(_stems_in))
    for path in paths:
        if path == STANDARD_INPUT:
            inputs = [Input(path, Path("stdin"))]
        elif os.path.isdir(path):
            under = Path(Path(path).resolve().name if len(paths) > 1 else "")
            inputs = list(_in_folder(path, under, stem))
        else:
            inputs = [Input(path, Path(stem(path)), _missing(path))]
        for item in inputs:
            found.setdefault(os.path.abspath(item.path), item)
    return _with_distinct_stems(list(found.values()))


def _expanded(text: str) -> list[str]:
    """Windows shells leave wildcards to the program."""
    return [text] if os.name != "nt" or os.path.exists(text) else sorted(glob.glob(text)) or [text]


def _missing(path: str) -> str | None:
    """A mistyped name is reported before a model is downloaded for it."""
    return None if os.path.exists(path) else f"cannot read {path}: {no_such_file(path)}"


def _in_folder(root: str, under: Path, stem: Callable[[str], str]) -> Iterator[Input]:
    failures: list[OSError] = []
    paths = list(recordings_in(Path(root), failures.append))
    for path in paths:
        yield Input(str(path), under / path.parent.relative_to(root) / stem(str(path)))
    for failure in failures:
        yield Input(failure.filename, under, f"cannot read {failure.filename}: {failure.strerror}")
    if not paths and not failures:
        yield Input(root, under, f"there are no audio or video files in {root}")


def _stem(stems_in: Callable[[Path], Counter[str]], path: str) -> str:
    """`a.wav` gives `a`, but keeps its suffix beside an `a.mp3`, even one not named in this run."""
    file = Path(path)
    is_shared = stems_in(file.parent.absolute())[_folded(file.stem)] > (
        file.suffix.lower() in MEDIA_SUFFIXES
    )
    return file.name if is_shared else file.stem or "audio"


def _stems_in(folder: Path) -> Counter[str]:
    files = (path for path in folder.glob("*") if path.suffix.lower() in MEDIA_SUFFIXES)
    return Counter(_folded(path.stem) for path in files)


def _with_distinct_stems(inputs: list[Input]) -> list[Input]:
    """Files that would share a name are told apart by their folders, or at last by a number."""
    sharing = defaultdict(list)
    for index, item in enumerate(inputs):
        if not item.problem:
            sharing[_folded(str(item.stem))].append(index)
    for rivals in [indices for indices in sharing.values() if len(indices) > 1]:
        folders = [Path(os.path.abspath(inputs[index].path)).parent.parts[1:] for index in rivals]
        shared = len(list(takewhile(lambda same: len({*same}) == 1, zip(*folders, strict=False))))
        for index, parts in zip(rivals, folders, strict=True):
            stem = inputs[index].stem
            stem = wanted = stem.parent / Path(*parts[shared:]) / stem.name
            number = 1
            while sharing.setdefault(_folded(str(stem)), [index])[0] != index:
                stem = wanted.with_name(f"{wanted.name}-{(number := number + 1)}")
            inputs[index] = inputs[index]._replace(stem=stem)
    return inputs


def _folded(name: str) -> str:
    """As the file systems of macOS and Windows compare names."""
    return unicodedata.normalize("NFC", name).casefold()
