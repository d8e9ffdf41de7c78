"""A bundle: the graphs, the tokenizer and settings, and a manifest. See docs/graphs.md."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from asr_runtime.errors import DamagedFile, ModelError, OptionError, reason
from asr_runtime.store import checkpoint, checksums
from asr_runtime.store.cache import MANIFEST, memo_for
from asr_runtime.store.integrity import check_graph_files
from asr_runtime.support.atomic import rename

ATTRIBUTION = "ATTRIBUTION.txt"
FORMAT_VERSION = 1
# All other files have a checksum. People edit these, and Git may change their line ends.
UNCHECKED = ("*.json", ATTRIBUTION, *checkpoint.LEGAL_TEXTS)


class Manifest(NamedTuple):
    target: str
    precision: str
    source: str
    revision: str | None
    licence: str | None
    languages: tuple[str, ...]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Last, since it has the checksums of the graphs and their weights."""
    files = checksums.record(p for p in folder.iterdir() if not any(map(p.match, UNCHECKED)))
    fields = {"version": FORMAT_VERSION, **manifest._asdict(), "files": files}
    (folder / MANIFEST).write_text(json.dumps(fields, indent=2) + "\n", "utf-8")


def check_bundle(folder: Path) -> None:
    """One that was exported without checksums passes."""
    read_manifest(folder)
    recorded = checkpoint.read_json(folder / MANIFEST).get("files", {})
    try:
        if any(Path(name).name != name for name in recorded):
            raise ValueError("a file outside the bundle")
        changed = checksums.changed_file(folder, recorded, memo_for(folder))
    except (KeyError, TypeError, AttributeError, ValueError, OSError) as error:
        raise DamagedFile.at(folder / MANIFEST, f"wrong checksums: {reason(error)}") from error
    if changed:
        graph = changed.with_name(changed.name.removesuffix(".data"))
        check_graph_files(graph)  # It can say more of one that is missing or cut short.
        raise DamagedFile.at(changed, f"it does not match its checksum in {MANIFEST}")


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
            rename(file, folder / file.name)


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
        manifest = Manifest(languages=tuple(known.pop("languages")), **known)
        texts = (manifest.target, manifest.precision, *manifest.languages)
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("target, precision and languages should be text")
        return manifest
    except (KeyError, TypeError) as error:
        problem = f"a wrong or missing field: {reason(error)}"
        raise DamagedFile.at(folder / MANIFEST, problem) from error
