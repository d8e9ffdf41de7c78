"""A loaded model, and the choice that it is loaded from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from asr_runtime.decoding.detokenizer import Vocabulary
from asr_runtime.engine.devices import Placement
from asr_runtime.engine.protocol import Engine
from asr_runtime.engine.providers import best_device, require_device
from asr_runtime.engine.threads import default_threads
from asr_runtime.errors import DamagedFile, OptionError
from asr_runtime.families.base import Family
from asr_runtime.options import DEVICE_NAMES, PRECISIONS, check_choice, check_count
from asr_runtime.pipeline.crew import Crew
from asr_runtime.store import builds, folders
from asr_runtime.store.names import HubModel, ModelName, resolve

MOST_THREADS = 1024


@dataclass(frozen=True)
class Model:
    name: str
    family: Family
    vocabulary: Vocabulary
    crew: Crew

    @property
    def engine(self) -> Engine:
        return self.crew.engine


@dataclass(frozen=True)
class ModelChoice:
    """A model and how to run it, checked but not yet loaded."""

    source: HubModel | Path
    precision: str
    device: str
    threads: int | None
    checkpoint: HubModel | Path | None  # Describes graphs that come without their own settings.

    @classmethod
    def parse(
        cls,
        model: ModelName,
        precision: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
        checkpoint: ModelName | None = None,
    ) -> ModelChoice:
        check_choice("precision", precision, PRECISIONS)
        check_choice("device", device, DEVICE_NAMES)
        if threads is not None:
            check_count("threads", threads, MOST_THREADS)
        settings = None if checkpoint is None else resolve(checkpoint)
        return cls(resolve(model), precision, device, threads, settings)

    def load(self) -> Model:
        source, device = self.source, self._device()
        if isinstance(source, Path) and folders.holds_graphs(source, bare=bool(self.checkpoint)):
            return self._load_from(source, device)
        if self.checkpoint and (isinstance(source, Path) or source.entry):
            raise OptionError(
                f"checkpoint is only for ONNX graphs, and {source} is not a folder of them"
            )
        entry = builds.cached_graphs(source, self.precision, device, bare=bool(self.checkpoint))
        try:
            return self._load_from(entry.folder, device)
        except DamagedFile:  # Damage that left the files' sizes and dates alone.
            entry.remove()
        entry = builds.cached_graphs(source, self.precision, device, bare=bool(self.checkpoint))
        return self._load_from(entry.folder, device)

    def _device(self) -> str:
        if self.device != "auto":
            require_device(self.device)
            return self.device
        return "cpu" if self.precision == "int8" else best_device()

    def _load_from(self, folder: Path, device: str) -> Model:
        graphs = folders.open_folder(folder, self.precision, self.checkpoint)
        if self.device == "auto" and graphs.objection(device):
            device = "cpu"
        if objection := graphs.objection(device):
            raise objection
        threads = int(self.threads or default_threads())
        if device == "cpu":
            crew = Crew(lambda share: graphs.load(Placement(share)), threads)
        else:  # One worker feeds an accelerator.
            crew = Crew(lambda _: graphs.load(Placement(threads, device)), 1)
        family = graphs.family
        name = self.source.name if isinstance(self.source, Path) else str(self.source)
        vocabulary = Vocabulary(family.tokenizer, family.vocabulary_size, family.whole_tokenizer)
        return Model(name, family, vocabulary, crew)
