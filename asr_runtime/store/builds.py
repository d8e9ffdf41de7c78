"""Builds a checkpoint's bundle into the cache, once."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from asr_runtime.errors import DamagedFile
from asr_runtime.store import checkpoint
from asr_runtime.store.bundle import Manifest, write_bundle
from asr_runtime.store.cache import CacheEntry, cache_folder, model_folder
from asr_runtime.store.names import HubModel

SOURCE_FILE = "source.txt"

log = logging.getLogger(__name__)


def cached_bundle(source: HubModel | Path, target: str, precision: str) -> CacheEntry:
    """The entry, built and intact. Where it already is, no network is used."""

    def build(folder: Path) -> None:
        build_bundle(source, folder, target, precision)
        (folder / SOURCE_FILE).write_bytes(os.fsencode(str(source)))

    home = model_folder(source.name if isinstance(source, Path) else str(source), str(source))
    entry = CacheEntry(home / f"{target}-{precision}", _fingerprint(source))
    entry.ensure(build)
    return entry


def build_bundle(source: HubModel | Path, folder: Path, target: str, precision: str) -> None:
    def write(files: Path, name: str, revision: str | None) -> None:
        licence, languages = declared(source, files)
        manifest = Manifest(
            target=target,
            precision=precision,
            source=name,
            revision=revision,
            licence=licence,
            languages=languages,
        )
        write_bundle(files, folder, manifest)

    log.info("Preparing %s for its first use", source)
    if isinstance(source, Path):
        write(source, source.name, None)
        return

    from asr_runtime.store.hub import Download

    try:
        download = Download(source)
        write(download.checkpoint(), source.repository, download.commit)
    except DamagedFile:
        download = Download(source, afresh=True)
        write(download.checkpoint(), source.repository, download.commit)


def declared(source: HubModel | Path, files: Path) -> checkpoint.Card:
    if isinstance(source, HubModel) and (entry := source.entry):
        return checkpoint.Card(entry.licence, (entry.language,) if entry.language else ())
    return checkpoint.read_card(files)


def built_models() -> dict[str, list[Path]]:
    """The cache's bundles, by the model that each was built from."""
    found = defaultdict(list)
    for folder in sorted(cache_folder().glob("models/*/[!.]*")):
        with suppress(OSError, ValueError):
            found[os.fsdecode((folder / SOURCE_FILE).read_bytes())].append(folder)
    return found


def _fingerprint(source: HubModel | Path) -> str:
    """Changes when a folder's checkpoint does. A hub model stays as it was first fetched."""
    if isinstance(source, HubModel):
        return ""
    settings = [checkpoint.CONFIG, checkpoint.GENERATION_CONFIG, checkpoint.TOKENIZER]
    paths = (
        source / name for name in (*settings, checkpoint.CARD, *checkpoint.weight_names(source))
    )
    return " ".join(f"{p.stat().st_size}:{p.stat().st_mtime_ns}" for p in paths if p.exists())
