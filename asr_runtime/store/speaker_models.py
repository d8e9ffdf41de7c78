"""Finds the two small graphs that tell speakers apart, and checks those that we name."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asr_runtime.errors import DamagedFile, ModelError, OptionError
from asr_runtime.store.names import HUB_ID, HubModel, ModelName

HUB_FILE = re.compile(rf"({HUB_ID.pattern})(?:/([^@]+\.onnx))?(?:@(.+))?", re.ASCII)


class HubFile(NamedTuple):
    model: HubModel
    name: str | None = None  # None is the repository's only graph.
    sha256: str | None = None


SEGMENTATION = HubFile(
    HubModel("onnx-community/pyannote-segmentation-3.0"),
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
EMBEDDING = HubFile(
    HubModel("csukuangfj/speaker-embedding-models"),
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)


def resolve_speaker_model(model: ModelName | None) -> HubFile | Path:
    if model is None:
        return EMBEDDING
    if not isinstance(model, str | os.PathLike):
        raise OptionError(f"speaker_model must be an ONNX file or a hub id, not {model!r:.40}")
    if os.path.isfile(path := os.path.expanduser(model)):
        return Path(path).resolve()
    match = HUB_FILE.fullmatch(model) if isinstance(model, str) else None
    if not match or os.path.isdir(path) or match[1].endswith(".onnx"):
        raise OptionError(
            f"there is no speaker model file '{path}'; name an ONNX file, or one on the hub as "
            "OWNER/REPOSITORY or OWNER/REPOSITORY/FILE.onnx"
        )
    file = HubFile(HubModel(match[1], match[3]), match[2])
    is_usual = file.model == EMBEDDING.model and file.name in (None, EMBEDDING.name)
    return EMBEDDING if is_usual else file


def fetch(file: HubFile | Path) -> Path:
    """The network is used only where there is no sound copy yet."""
    if isinstance(file, Path):
        return file
    from asr_runtime.store import hub

    cached = hub.cached_file(file.model, file.name) if file.name else _cached_graph(file.model)
    if cached and _is_sound(cached, file):
        return cached
    name = file.name or _only_graph(file.model, hub.file_names(file.model))
    path = hub.single_file(file.model, name, afresh=cached is not None)
    if not _is_sound(path, file):
        raise DamagedFile(f"{name} of {file.model} is not the file that this release expects")
    return path


def _cached_graph(model: HubModel) -> Path | None:
    from asr_runtime.store import hub

    folder = hub.cached_folder(model)
    graphs = list(folder.rglob("*.onnx")) if folder else []
    return graphs[0] if len(graphs) == 1 else None


def _only_graph(model: HubModel, names: list[str]) -> str:
    graphs = [name for name in names if name.endswith(".onnx")]
    if len(graphs) != 1:
        example = graphs[0] if graphs else "FILE.onnx"
        raise ModelError(
            f"{model} has {len(graphs)} ONNX files; name one as {model.repository}/{example}"
        )
    return graphs[0]


def _is_sound(path: Path, file: HubFile) -> bool:
    with suppress(OSError), path.open("rb") as opened:
        return not file.sha256 or hashlib.file_digest(opened, "sha256").hexdigest() == file.sha256
    return False
