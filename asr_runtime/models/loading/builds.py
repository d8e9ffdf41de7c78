"""Builds or fetches a model's graphs into the cache, once."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.engine.sessions.devices import EXPORTED_TARGETS
from asr_runtime.engine.sessions.providers import choose_variant
from asr_runtime.errors import (
    DamagedFile,
    FailedTransfer,
    ModelError,
    NoWeights,
    OptionError,
    reason,
)
from asr_runtime.models.families import open_family
from asr_runtime.models.loading import room
from asr_runtime.models.loading.compact import CompactParts, prove
from asr_runtime.models.loading.origins import Parts, fingerprint
from asr_runtime.store import checkpoint
from asr_runtime.store.attribution import write_attribution
from asr_runtime.store.bundle import Manifest, write_manifest
from asr_runtime.store.cache import SOURCE_FILE, CacheEntry, UnwritableCache, model_folder
from asr_runtime.store.catalogue import TUNED, CompactFile
from asr_runtime.store.downloads import has_downloads
from asr_runtime.store.names import HubModel
from asr_runtime.store.pruning import pruned

if TYPE_CHECKING:
    from asr_runtime.store.hub import Download

log = logging.getLogger(__name__)


def is_present(model: HubModel, device: str, precision: str) -> bool:
    """Whether a catalogue model has been built here, or can be without a download."""
    target, precision = _variant(model, device, precision, None)
    return _bundle_entry(model, target, precision, None).is_intact() or _has_weights(
        model, precision
    )


def _has_weights(model: HubModel, precision: str) -> bool:
    from asr_runtime.store.hub import cached_folder

    folder, small = cached_folder(model), _compact_file(model, precision)
    return bool(
        folder and (any(folder.glob("*.safetensors")) or (small and (folder / small.name).exists()))
    )


def _variant(
    source: HubModel | Path, device: str, precision: str, lender: HubModel | Path | None
) -> tuple[str, str]:
    """What was built without the kernels goes on running, where they would take a new download."""
    best = choose_variant(device, precision)
    if isinstance(source, Path) or _bundle_entry(source, *best, lender).is_intact():
        return best
    plain = choose_variant(device, precision, kernels=False)
    is_built = _bundle_entry(source, *plain, lender).is_intact()
    return plain if is_built and not _has_weights(source, best[1]) else best


def cached_graphs(
    source: HubModel | Path, precision: str, device: str, lender: HubModel | Path | None
) -> CacheEntry:
    """Built from the model's weights, or else as the hub has them. A `lender` prefers those."""

    def built() -> CacheEntry:
        try:
            return cached_bundle(source, *_variant(source, device, precision, lender), lender)
        except (UnwritableCache, room.NoRoom):
            plain = choose_variant(device, precision, kernels=False)
            if (entry := _bundle_entry(source, *plain, lender)).is_intact():
                return entry
            raise

    if isinstance(source, Path) or source.entry:
        return built()
    fetched = _entry(source, f"onnx-{precision}")
    if lender and not fetched.folder.exists():  # The model may have weights too, for other calls.
        fetched = _entry(source, f"bare-{precision}")
    if fetched.folder.exists():
        return _cached_download(source, precision, fetched)
    ways: list[Callable[[], CacheEntry]] = [
        built,
        partial(_cached_download, source, precision, fetched),
    ]
    if (
        lender
        and not _bundle_entry(
            source, *_variant(source, device, precision, lender), lender
        ).is_intact()
    ):
        ways.reverse()
    try:
        return ways[0]()
    except NoWeights:
        with suppress(NoWeights):
            return ways[1]()
        raise


def _cached_download(source: HubModel, precision: str, fetched: CacheEntry) -> CacheEntry:
    def fetch(folder: Path) -> None:
        from asr_runtime.store.hub import Download, graph_files

        names = graph_files(source, precision)
        # The files are links to the downloads, so damage to them is damage to those too.
        download = Download(source, afresh=fetched.folder.exists(), first=names[0])
        room.require_memory(source.name, sum(download.size(name) or 0 for name in names))
        _keep(_fetch(download, names, {}), folder)

    return _ensure(fetched, source, fetch)


def cached_bundle(
    source: HubModel | Path, target: str, precision: str, lender: HubModel | Path | None = None
) -> CacheEntry:
    """The entry, built and intact. Where it already is, no network is used."""

    def build(folder: Path) -> None:
        if isinstance(source, Path) or not _build_from_compact_file(
            source, folder, target, precision
        ):
            build_bundle(source, folder, target, precision, lender, or_portable=True)
        if isinstance(source, HubModel) and source.purpose and has_downloads(source):
            log.info("Prepared %s; `asr-runtime models trim` frees its download", source)

    return _ensure(_bundle_entry(source, target, precision, lender), source, build)


def cached_settings(source: HubModel) -> CacheEntry:
    """All of a checkpoint but its weights."""
    entry = _entry(source, "settings")

    def fetch(folder: Path) -> None:
        parts = Parts(source, None, afresh=entry.folder.exists())
        parts.write_settings(folder)
        _keep(filter(Path.exists, [parts.own.folder / checkpoint.CARD]), folder)

    return _ensure(entry, source, fetch)


def build_bundle(
    source: HubModel | Path,
    folder: Path,
    target: str,
    precision: str,
    lender: HubModel | Path | None = None,
    *,
    or_portable: bool = False,
    calibrates: bool = True,
) -> None:
    """With `or_portable`, a family that lacks the target gets the one that all devices run."""
    build = partial(_build, folder, target, precision, or_portable, calibrates)
    try:
        build(Parts(source, lender, afresh=False))
    except DamagedFile as error:
        if isinstance(source, Path) and error.path and error.path.is_relative_to(source):
            raise  # No download would mend the user's own file.
        build(Parts(source, lender, afresh=True))


def _build_from_compact_file(source: HubModel, folder: Path, target: str, precision: str) -> bool:
    """False where there is none, or it does not help, or anything is wrong with it."""
    if not (file := _compact_file(source, precision)):
        return False
    if not (parts := CompactParts(source, file)).saves_a_download:
        return False
    try:
        _build(folder, target, precision, True, True, parts)
        prove(folder)
    except (room.NoRoom, OSError, FailedTransfer):
        raise  # The checkpoint would ask still more of the disk and the network.
    except Exception as error:
        problem = reason(error) if parts.is_here else "the hub does not give it out"
        log.warning("fetching the full weights in place of %s: %s", file.name, problem)
        return False
    return True


def _compact_file(source: HubModel, precision: str) -> CompactFile | None:
    return source.pin.compact if source.pin and precision == "int8" else None


def _build(
    folder: Path, target: str, precision: str, or_portable: bool, calibrates: bool, parts: Parts
) -> None:
    source, base = parts.own.source, parts.base
    sizes = parts.weight_sizes()  # First, since a hub model without weights may have graphs.
    if or_portable:  # For the cache. It is said only now that the model is known to be there.
        log.info("Preparing %s for its first use", source)
    parts.write_settings(folder)
    licence, languages = declared(source, parts.own.folder)
    family = open_family(folder, source.name, languages)
    if target not in family.targets and not or_portable:
        offered = (each for each in family.targets if each in EXPORTED_TARGETS)
        raise OptionError(f"{source.name} has no {target} target; choose {', '.join(offered)}")
    if target == "kernels" and target not in family.targets:
        target, _ = choose_variant("cpu", precision, kernels=False)
    target = target if target in family.targets else "portable"

    built = room.graph_bytes(parts.parameters(sum(sizes.values())), precision)
    room.require_memory(source.name, built)
    if base.download:
        _fetch(base.download, [*sizes], {folder: built})
    else:
        room.require_disk(source.name, {folder: built})

    whole = parts.weights()
    weights = pruned(whole) if precision == "int8" else whole
    try:
        family.write_graphs(weights, folder, target, precision)
    except ValueError as error:
        raise ModelError(f"the weights in {parts.own.folder} do not fit its config.json") from error
    if calibrates:
        entry = source.entry if isinstance(source, HubModel) else None
        family.calibrate(folder, target, is_tuned=bool(entry and entry.name in TUNED))
    origin = source.repository if isinstance(source, HubModel) else source.name
    commit = parts.own.download.commit if parts.own.download else None
    manifest = Manifest(target, precision, origin, commit, licence, languages)
    sources = [source] if base is parts.own else [source, base.source]
    write_attribution(folder, manifest, sources, is_pruned=weights is not whole)
    write_manifest(folder, manifest)


def _fetch(download: Download, names: list[str], also: Mapping[Path, float]) -> list[Path]:
    """`also` has the bytes that will be written elsewhere afterwards."""
    room.require_disk(download.model.name, {download.folder: download.missing_bytes(names), **also})
    return download.large_files(names)


def declared(source: HubModel | Path, files: Path) -> checkpoint.Card:
    if isinstance(source, HubModel) and (entry := source.entry):
        return checkpoint.Card(entry.licence, entry.languages)
    return checkpoint.read_card(files)


def _entry(source: HubModel, name: str) -> CacheEntry:
    return CacheEntry(model_folder(source.name, str(source)) / name, is_built=False)


def _bundle_entry(
    source: HubModel | Path, target: str, precision: str, lender: HubModel | Path | None
) -> CacheEntry:
    folder = model_folder(source.name, str(source)) / f"{target}-{precision}"
    pin = source.pin if isinstance(source, HubModel) else None
    return CacheEntry(folder, fingerprint(source, lender), revision=pin.commit if pin else None)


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
