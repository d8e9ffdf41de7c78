"""A bundle: the graphs, the tokenizer and settings, and a manifest. See models/README.md."""

from __future__ import annotations

import dataclasses
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from asr_runtime.errors import DamagedFile, ModelError, reason
from asr_runtime.store import checkpoint

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Manifest:
    target: str
    precision: str
    source: str
    revision: str | None
    licence: str | None
    languages: tuple[str, ...]


def write_bundle(source: Path, folder: Path, manifest: Manifest) -> None:
    """Build the graphs of the checkpoint in `source` into the empty `folder`."""
    from asr_runtime.export.build import write_graphs
    from asr_runtime.export.weights import Weights
    from asr_runtime.store.attention import write_attention

    family = checkpoint.read_family(source, manifest.languages)
    weights = Weights(
        checkpoint.existing(source / name) for name in checkpoint.weight_names(source)
    )
    try:
        write_graphs(family, weights, folder, target=manifest.target, precision=manifest.precision)
    except ValueError as error:
        raise ModelError(f"the weights in {source} do not fit its config.json") from error
    write_attention(folder, family, manifest.target)
    for name in (*checkpoint.SETTINGS, "LICENSE"):
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)
    fields = {"version": FORMAT_VERSION, **dataclasses.asdict(manifest)}
    (folder / MANIFEST).write_text(json.dumps(fields, indent=2) + "\n", "utf-8")


def is_bundle(folder: Path) -> bool:
    """Other tools write files of the manifest's name too, but not beside graphs named as ours."""
    theirs = any(folder.glob("*_model*.onnx")) or any(folder.glob("model*.safetensors"))
    return (folder / MANIFEST).exists() and not theirs and not (folder / "onnx").is_dir()


def read_manifest(folder: Path) -> Manifest:
    fields = checkpoint.read_json(folder / MANIFEST)
    try:
        if fields["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{folder} is a bundle of format version {fields['version']}, and this release "
                f"reads up to version {FORMAT_VERSION}; upgrade asr-runtime"
            )
        known = {field.name: fields[field.name] for field in dataclasses.fields(Manifest)}
        return Manifest(languages=tuple(known.pop("languages")), **known)
    except (KeyError, TypeError) as error:
        raise DamagedFile.at(
            folder / MANIFEST, f"a wrong or missing field: {reason(error)}"
        ) from error
