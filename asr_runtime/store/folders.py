"""Opens a folder of graphs: one of our bundles, or another exporter's."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from asr_runtime.engine.cuda import CudaEngine
from asr_runtime.engine.devices import DEVICES, Placement
from asr_runtime.engine.foreign import load_foreign
from asr_runtime.engine.in_place import InPlaceEngine
from asr_runtime.engine.portable import PortableEngine
from asr_runtime.engine.protocol import Engine
from asr_runtime.engine.static import StaticEngine
from asr_runtime.errors import ModelError, OptionError
from asr_runtime.families.base import Family
from asr_runtime.store import builds, checkpoint
from asr_runtime.store.bundle import MANIFEST, Manifest, read_manifest
from asr_runtime.store.foreign import choose_graphs, graph_names
from asr_runtime.store.names import HubModel
from asr_runtime.store.targets import can_run, choose_variant

ENGINES: dict[str, Callable[[Path, Family, Placement], Engine]] = {
    "cpu": InPlaceEngine,
    "portable": PortableEngine,
    "cuda": CudaEngine,
    "static": StaticEngine,
}
# Whisper's older tokenizers leave out its 1,501 timestamps.
LEAST_SHARE_OF_VOCABULARY = 0.95


class Bundle(NamedTuple):
    folder: Path
    manifest: Manifest
    family: Family

    def objection(self, device: str) -> ModelError | None:
        target, precision = self.manifest.target, self.manifest.precision
        if can_run(device, target, precision):
            return None
        advice = f"export it again with --target {choose_variant(device, 'auto')[0]}"
        if device != "cpu":
            advice += f" --precision {DEVICES[device].precision}"
        return ModelError(
            f"{self.folder} was built for the target '{target}' in {precision}, which the device "
            f"'{device}' cannot run correctly here; {advice}, "
            "or upgrade onnxruntime and asr-runtime"
        )

    def load(self, placement: Placement) -> Engine:
        return ENGINES[self.manifest.target](self.folder, self.family, placement)


class ForeignExport(NamedTuple):
    files: list[Path]
    family: Family

    def objection(self, device: str) -> None:
        return None

    def load(self, placement: Placement) -> Engine:
        return load_foreign(self.files, self.family, placement)


def holds_graphs(folder: Path, *, bare: bool) -> bool:
    """Weights win over graphs beside them, unless the user has said that the graphs are meant."""
    if (folder / MANIFEST).exists() and (folder / "decoder_step.onnx").exists():
        return True
    has_weights = any(folder.glob("*.safetensors"))
    return bool(graph_names(folder)) and (bare or not has_weights)


def open_folder(
    folder: Path, precision: str, settings: HubModel | Path | None
) -> Bundle | ForeignExport:
    if not (folder / MANIFEST).exists():
        names = choose_graphs(graph_names(folder), precision, folder)
        return ForeignExport([folder / name for name in names], _foreign_family(folder, settings))
    manifest = read_manifest(folder)
    if precision not in ("auto", manifest.precision):
        raise OptionError(f"{folder} holds {manifest.precision} graphs; leave precision as auto")
    return Bundle(folder, manifest, checkpoint.read_family(folder, manifest.languages))


def _foreign_family(folder: Path, settings: HubModel | Path | None) -> Family:
    if isinstance(settings, HubModel):
        files = builds.cached_settings(settings).folder
    else:
        beside = folder.name == "onnx" and not (folder / checkpoint.CONFIG).exists()
        files = settings or (folder.parent if beside else folder)
    needed = (checkpoint.CONFIG, checkpoint.TOKENIZER)
    if absent := [name for name in needed if not settings and not (files / name).exists()]:
        raise OptionError(
            f"{folder} has graphs but no {absent[0]}; name the model that they were exported "
            "from with checkpoint= or --checkpoint"
        )
    family = checkpoint.read_family(files, builds.declared(settings or files, files).languages)
    tokens, scored = family.tokenizer.get_vocab_size(), family.vocabulary_size
    if not LEAST_SHARE_OF_VOCABULARY * scored <= tokens <= scored:
        raise ModelError(
            f"{files / checkpoint.TOKENIZER} does not fit this model: it has {tokens:,} tokens, "
            f"and {scored:,} were expected; use the model's own tokenizer"
        )
    return family
