"""Opens a folder of graphs: one of our bundles, or another exporter's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.providers import can_run, choose_variant
from asr_runtime.errors import ModelError, OptionError
from asr_runtime.models.families import Loader, open_family
from asr_runtime.models.loading import builds
from asr_runtime.models.seam import SpeechModel
from asr_runtime.store import checkpoint
from asr_runtime.store.bundle import is_bundle, read_manifest
from asr_runtime.store.foreign import choose_graphs, graph_names
from asr_runtime.store.integrity import modification_times
from asr_runtime.store.names import HubModel


def holds_graphs(folder: Path, *, bare: bool) -> bool:
    """Weights win over graphs beside them, unless the user has said that the graphs are meant."""
    has_weights = any(folder.glob("*model*.safetensors"))
    return is_bundle(folder) or (bool(graph_names(folder)) and (bare or not has_weights))


@dataclass(frozen=True)
class Graphs:
    """They can be loaded any number of times, and each time give a new model."""

    folder: Path
    open: Callable[[Placement], SpeechModel]
    placement: Placement
    modified: list[int]

    @property
    def are_unchanged(self) -> bool:
        return modification_times(self.folder) == self.modified

    def load(self, threads: int | None = None) -> SpeechModel:
        if threads is None:
            return self.open(self.placement)
        if not self.are_unchanged:  # They would be another model.
            raise ModelError(f"the graphs in {self.folder} have changed; start again")
        return self.open(self.placement._replace(threads=threads, is_brief=False))


def open_folder(
    folder: Path, name: str, precision: str, placement: Placement, settings: HubModel | Path | None
) -> Graphs:
    modified = modification_times(folder)
    if not is_bundle(folder):
        files = [folder / file for file in choose_graphs(graph_names(folder), precision, folder)]
        family = _foreign_family(folder, name, settings)
        return Graphs(folder, partial(family.load_foreign, files), placement, modified)
    manifest, device = read_manifest(folder), placement.device
    if precision not in ("auto", manifest.precision):
        raise OptionError(f"{folder} holds {manifest.precision} graphs; leave precision as auto")
    if not can_run(device, manifest.target, manifest.precision):
        target, precision = choose_variant(device, "auto", kernels=False)
        raise ModelError(
            f"{folder} was built for the target '{manifest.target}' in {manifest.precision}, which "
            f"the device '{device}' cannot run correctly here; export it again with --target "
            f"{target} --precision {precision}, or upgrade onnxruntime and asr-runtime"
        )
    family = open_family(folder, name, manifest.languages)
    return Graphs(folder, partial(family.load_bundle, folder, manifest.target), placement, modified)


def _foreign_family(folder: Path, name: str, settings: HubModel | Path | None) -> Loader:
    if isinstance(settings, HubModel):
        files = builds.cached_settings(settings).folder
    else:
        beside = folder.name == "onnx" and not (folder / checkpoint.CONFIG).exists()
        files = settings or (folder.parent if beside else folder)
    has_vocabulary = (files / checkpoint.PIECES).exists() or checkpoint.has_tokenizer(files)
    needed = [checkpoint.CONFIG] if has_vocabulary else [checkpoint.CONFIG, checkpoint.TOKENIZER]
    if absent := [file for file in needed if not settings and not (files / file).exists()]:
        raise OptionError(
            f"{folder} has graphs but no {absent[0]}; name the model that they were exported "
            "from with checkpoint= or --checkpoint"
        )
    return open_family(files, name, builds.declared(settings or files, files).languages)
