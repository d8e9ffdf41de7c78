"""Opens a folder of graphs: one of our bundles, or another exporter's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from asr_runtime.engine.adapters import ENGINES
from asr_runtime.engine.devices import Placement
from asr_runtime.engine.foreign import load_foreign
from asr_runtime.engine.protocol import Engine
from asr_runtime.errors import ModelError, OptionError
from asr_runtime.families.base import Family
from asr_runtime.store import builds, checkpoint
from asr_runtime.store.attention import read_attention
from asr_runtime.store.bundle import is_bundle, read_manifest
from asr_runtime.store.foreign import choose_graphs, graph_names
from asr_runtime.store.names import HubModel
from asr_runtime.store.targets import can_run, choose_variant

# Whisper's older tokenizers leave out its 1,501 timestamps.
LEAST_SHARE_OF_VOCABULARY = 0.95


class OpenFolder:
    def __init__(self, folder: Path, family: Family, load: Callable[[Placement], Engine]) -> None:
        self.family = family
        self._folder = folder
        self._load = load
        self._dates = self._read_dates()

    def load(self, placement: Placement) -> Engine:
        """A running model loads its graphs again, and must not turn into another one by that."""
        if self._read_dates() != self._dates:
            raise ModelError(f"the graphs in {self._folder} have changed since they were opened")
        return self._load(placement)

    def _read_dates(self) -> list[int]:
        paths = (self._folder / name for name in sorted(graph_names(self._folder)))
        return [path.stat().st_mtime_ns for path in paths if path.exists()]


def holds_graphs(folder: Path, *, bare: bool) -> bool:
    """Weights win over graphs beside them, unless the user has said that the graphs are meant."""
    has_weights = any(folder.glob("model*.safetensors"))
    return is_bundle(folder) or (bool(graph_names(folder)) and (bare or not has_weights))


def open_folder(
    folder: Path, precision: str, device: str, settings: HubModel | Path | None
) -> OpenFolder:
    if not is_bundle(folder):
        files = [folder / name for name in choose_graphs(graph_names(folder), precision, folder)]
        family = _foreign_family(folder, settings)
        return OpenFolder(folder, family, partial(load_foreign, files, family))
    manifest = read_manifest(folder)
    if precision not in ("auto", manifest.precision):
        raise OptionError(f"{folder} holds {manifest.precision} graphs; leave precision as auto")
    if not can_run(device, manifest.target, manifest.precision):
        target, precision = choose_variant(device, "auto")
        raise ModelError(
            f"{folder} was built for the target '{manifest.target}' in {manifest.precision}, which "
            f"the device '{device}' cannot run correctly here; export it again with --target "
            f"{target} --precision {precision}, or upgrade onnxruntime and asr-runtime"
        )
    family = checkpoint.read_family(folder, manifest.languages, read_attention(folder))
    return OpenFolder(folder, family, partial(ENGINES[manifest.target], folder, family))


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
