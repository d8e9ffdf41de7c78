"""Fetches a single file from the hub, and checks those that we name."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asr_runtime.errors import DamagedFile, ModelError
from asr_runtime.store.names import HubModel


class HubFile(NamedTuple):
    model: HubModel
    name: str | None = None  # None is the repository's only graph.
    sha256: str | None = None


def fetch(file: HubFile | Path) -> Path:
    """The network is used only where there is no sound copy yet."""
    if isinstance(file, Path):
        return file
    from asr_runtime.store import hub

    folder = hub.cached_folder(file.model)
    cached = _find(folder, file.name) if folder else None
    if cached and is_sound(cached, file.sha256):
        return cached
    name = file.name or _only_graph(file.model, hub.file_names(file.model))
    path = hub.single_file(file.model, name, afresh=cached is not None)
    if not is_sound(path, file.sha256):
        raise DamagedFile(f"{name} of {file.model} is not the file that this release expects")
    return path


def _find(folder: Path, name: str | None) -> Path | None:
    paths = [folder / name] if name else list(folder.rglob("*.onnx"))
    return paths[0] if len(paths) == 1 and paths[0].is_file() else None


def _only_graph(model: HubModel, names: list[str]) -> str:
    graphs = [name for name in names if name.endswith(".onnx")]
    if len(graphs) != 1:
        example = graphs[0] if graphs else "FILE.onnx"
        raise ModelError(
            f"{model} has {len(graphs)} ONNX files; name one as {model.repository}/{example}"
        )
    return graphs[0]


def is_sound(path: Path, sha256: str | None) -> bool:
    with suppress(OSError), path.open("rb") as opened:
        return not sha256 or hashlib.file_digest(opened, "sha256").hexdigest() == sha256
    return False
