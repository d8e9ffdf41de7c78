"""Builds or fetches a model's graphs into the cache, once."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from asr_runtime.errors import DamagedFile, ModelError, NoWeights, OptionError
from asr_runtime.families import check_architecture, open_family
from asr_runtime.loading import room
from asr_runtime.sessions.providers import choose_variant
from asr_runtime.store import checkpoint
from asr_runtime.store.bundle import Manifest, finish_bundle
from asr_runtime.store.cache import SOURCE_FILE, CacheEntry, model_folder
from asr_runtime.store.catalogue import TUNED
from asr_runtime.store.names import HubModel
from asr_runtime.store.weights import Weights

if TYPE_CHECKING:
    from asr_runtime.store.hub import Download

log = logging.getLogger(__name__)


def cached_graphs(
    source: HubModel | Path, precision: str, device: str, *, bare: bool
) -> CacheEntry:
    """Built from the model's weights, or else as the hub has them. `bare` asks for the latter."""
    if isinstance(source, Path) or source.entry:
        return cached_bundle(source, *choose_variant(device, precision))
    fetched = _entry(source, f"onnx-{precision}", is_built=False)
    if bare and not fetched.folder.exists():  # The model may have weights too, for other calls.
        fetched = _entry(source, f"bare-{precision}", is_built=False)
    lack = None
    if not bare and not fetched.folder.exists():
        try:
            return cached_bundle(source, *choose_variant(device, precision))
        except NoWeights as error:
            lack = error

    def fetch(folder: Path) -> None:
        from asr_runtime.store.hub import Download, graph_files

        try:
            names = graph_files(source, precision)
        except NoWeights as error:
            raise lack or error from None
        # The files are links to the downloads, so damage to them is damage to those too.
        download = Download(source, afresh=fetched.folder.exists(), first=names[0])
        room.require_memory(source.name, sum(download.size(name) or 0 for name in names))
        _keep(_fetch(source, download, names, {}), folder)

    return _ensure(fetched, source, fetch)


def cached_bundle(source: HubModel | Path, target: str, precision: str) -> CacheEntry:
    """The entry, built and intact. Where it already is, no network is used."""

    def build(folder: Path) -> None:
        log.info("Preparing %s for its first use", source)
        build_bundle(source, folder, target, precision, or_portable=True)

    return _ensure(_entry(source, f"{target}-{precision}"), source, build)


def cached_settings(source: HubModel) -> CacheEntry:
    """All of a checkpoint but its weights."""
    entry = _entry(source, "settings", is_built=False)

    def fetch(folder: Path) -> None:
        files = _download(source, afresh=entry.folder.exists()).settings()
        paths = (files / name for name in (*checkpoint.SETTINGS, checkpoint.CARD))
        _keep(filter(Path.exists, paths), folder)

    return _ensure(entry, source, fetch)


def build_bundle(
    source: HubModel | Path,
    folder: Path,
    target: str,
    precision: str,
    *,
    or_portable: bool = False,
    calibrates: bool = True,
) -> None:
    """With `or_portable`, a family that lacks the target gets the one that all devices run."""
    build = partial(_build, source, folder, target, precision, or_portable, calibrates)
    if isinstance(source, Path):
        return build(None)
    try:
        return build(_download(source, afresh=False))
    except DamagedFile:
        return build(_download(source, afresh=True))


def _build(
    source: HubModel | Path,
    folder: Path,
    target: str,
    precision: str,
    or_portable: bool,
    calibrates: bool,
    download: Download | None,
) -> None:
    files = download.settings() if download else cast(Path, source)
    licence, languages = declared(source, files)
    family = open_family(files, source.name, languages)
    if target not in family.targets and not or_portable:
        raise OptionError(
            f"{source.name} has no {target} target; choose {', '.join(family.targets)}"
        )
    target = target if target in family.targets else "portable"

    names = download.weight_names() if download else checkpoint.weight_names(files)
    sizes = (
        download.size(n) if download else checkpoint.existing(files / n).stat().st_size
        for n in names
    )
    config = checkpoint.read_json(files / checkpoint.CONFIG)
    built = room.graph_bytes(sum(filter(None, sizes)), config, precision)
    room.require_memory(source.name, built)
    if download:
        _fetch(source, download, names, {folder: built})
    else:
        room.require_disk(source.name, {folder: built})

    try:
        weights = Weights(checkpoint.existing(files / name) for name in names)
        family.write_graphs(weights, folder, target, precision)
    except ValueError as error:
        raise ModelError(f"the weights in {files} do not fit its config.json") from error
    if calibrates:
        entry = source.entry if isinstance(source, HubModel) else None
        family.calibrate(folder, target, is_tuned=bool(entry and entry.name in TUNED))
    origin = source.repository if isinstance(source, HubModel) else source.name
    commit = download.commit if download else None
    finish_bundle(folder, files, Manifest(target, precision, origin, commit, licence, languages))


def _fetch(
    source: HubModel | Path, download: Download, names: list[str], also: Mapping[Path, float]
) -> list[Path]:
    """`also` has the bytes that will be written elsewhere afterwards."""
    size = sum(download.size(name) or 0 for name in names if not download.has(name))
    room.require_disk(source.name, {download.folder: size, **also})
    room.announce(source.name, size)
    return [download.file(name) for name in names]


def declared(source: HubModel | Path, files: Path) -> checkpoint.Card:
    if isinstance(source, HubModel) and (entry := source.entry):
        return checkpoint.Card(entry.licence, entry.languages)
    return checkpoint.read_card(files)


def _download(source: HubModel, *, afresh: bool) -> Download:
    from asr_runtime.store.hub import Download

    download = Download(source, afresh=afresh)
    check_architecture(download.folder)
    return download


def _entry(source: HubModel | Path, name: str, *, is_built: bool = True) -> CacheEntry:
    home = model_folder(source.name, str(source))
    return CacheEntry(home / name, _fingerprint(source), is_built=is_built)


def _ensure(entry: CacheEntry, source: HubModel | Path, fill: Callable[[Path], None]) -> CacheEntry:
    def build(folder: Path) -> None:
        fill(folder)
        (folder / SOURCE_FILE).write_bytes(os.fsencode(str(source)))

    entry.ensure(build)
    return entry


def _keep(downloads: Iterable[Path], folder: Path) -> None:
    """As real files: the hub's cache holds links, and onnxruntime refuses linked weights."""
    for path in downloads:
        try:
            os.link(path.resolve(), folder / path.name)
        except OSError:
            shutil.copyfile(path, folder / path.name)


def _fingerprint(source: HubModel | Path) -> str:
    """Changes when a folder's checkpoint does. A hub model stays as it was first fetched."""
    if isinstance(source, HubModel):
        return ""
    names = (*checkpoint.SETTINGS, checkpoint.CARD, *checkpoint.weight_names(source))
    paths = (source / name for name in names)
    return " ".join(f"{p.stat().st_size}:{p.stat().st_mtime_ns}" for p in paths if p.exists())
