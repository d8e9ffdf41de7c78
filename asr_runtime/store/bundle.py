"""A bundle: the graphs, the tokenizer and settings, and a manifest. See models/README.md."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from asr_runtime.errors import DamagedFile, ModelError, OptionError, reason
from asr_runtime.store import checkpoint

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


class Manifest(NamedTuple):
    target: str
    precision: str
    source: str
    revision: str | None
    licence: str | None
    languages: tuple[str, ...]


def finish_bundle(folder: Path, source: Path, manifest: Manifest) -> None:
    """Add the settings of the checkpoint in `source` to the graphs, and last the manifest."""
    for name in (*checkpoint.SETTINGS, "LICENSE"):
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)
    fields = {"version": FORMAT_VERSION, **manifest._asdict()}
    (folder / MANIFEST).write_text(json.dumps(fields, indent=2) + "\n", "utf-8")


@contextmanager
def staging_for(folder: Path) -> Iterator[Path]:
    """An empty folder to fill, whose files move to `folder` if the block ends without an error."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OptionError(f"{folder} exists and is not an empty folder; choose another with -o")
    # On the same disk, so that the move is a rename. The folder itself may be a mount point.
    nearest = next(filter(Path.exists, (folder.absolute(), *folder.absolute().parents)))
    with tempfile.TemporaryDirectory(None, ".export-", nearest, ignore_cleanup_errors=True) as name:
        yield Path(name)
        folder.mkdir(parents=True, exist_ok=True)
        for file in sorted(Path(name).iterdir(), key=lambda file: file.name == MANIFEST):
            file.rename(folder / file.name)


def is_bundle(folder: Path) -> bool:
    """Other tools write files of the manifest's name too, but not beside graphs named as ours."""
    theirs = any(folder.glob("*[-_]model*.onnx")) or any(folder.glob("model*.safetensors"))
    return (folder / MANIFEST).exists() and not theirs and not (folder / "onnx").is_dir()


def read_manifest(folder: Path) -> Manifest:
    fields = checkpoint.read_json(folder / MANIFEST)
    try:
        if fields["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{folder} is a bundle of format version {fields['version']}, and this release "
                f"reads up to version {FORMAT_VERSION}; upgrade asr-runtime"
            )
        known = {name: fields[name] for name in Manifest._fields}
        return Manifest(languages=tuple(known.pop("languages")), **known)
    except (KeyError, TypeError) as error:
        problem = f"a wrong or missing field: {reason(error)}"
        raise DamagedFile.at(folder / MANIFEST, problem) from error
