"""Finds graph files that are missing, cut short or replaced, and says which."""

from contextlib import suppress
from pathlib import Path

from asr_runtime.errors import DamagedFile, ModelError
from asr_runtime.store.foreign import graph_names

LFS_POINTER = b"version https://git-lfs"


def refuse_pointer(path: Path) -> None:
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise ModelError(
                f"{path} is a Git LFS pointer, not the file itself; run `git lfs pull`"
            )


def check_graph_files(graph: Path) -> None:
    if not graph.is_file():
        raise DamagedFile(f"{graph} is missing; copy the model's whole folder")
    refuse_pointer(graph)
    for name, size in _weight_files(graph).items():
        if not (path := graph.parent / name).is_file():
            raise DamagedFile(f"{path} is missing; it holds the weights of {graph.name}")
        refuse_pointer(path)
        if path.stat().st_size < size:
            raise DamagedFile.at(path, f"{graph.name} expects {size:,} bytes or more")


def _weight_files(graph: Path) -> dict[str, int]:
    """The files that the graph's tensors lie in, and how far into each they reach."""
    import onnx

    sizes: dict[str, int] = {}
    with suppress(Exception):  # Not ONNX at all, which onnxruntime's message says.
        for tensor in onnx.load(graph, load_external_data=False).graph.initializer:
            if place := {entry.key: entry.value for entry in tensor.external_data}:
                end = int(place.get("offset", 0)) + int(place.get("length", 0))
                sizes[place["location"]] = max(sizes.get(place["location"], 0), end)
    return sizes


def modification_times(folder: Path) -> list[int]:
    """Of a folder's graphs, to tell later whether they have been replaced."""
    paths = (folder / name for name in sorted(graph_names(folder)))
    return [path.stat().st_mtime_ns for path in paths if path.exists()]
