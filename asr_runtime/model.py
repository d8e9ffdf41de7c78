"""A loaded model, and the choice that it is loaded from."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asr_runtime.decoding.detokenizer import Vocabulary
from asr_runtime.engine.devices import Placement
from asr_runtime.engine.protocol import Engine
from asr_runtime.engine.providers import has_cuda, require_device
from asr_runtime.engine.threads import default_threads
from asr_runtime.errors import DamagedFile, ModelError, OptionError
from asr_runtime.families.base import Family
from asr_runtime.options import DEVICE_NAMES, PRECISIONS, check_choice, check_count
from asr_runtime.pipeline.crew import Crew
from asr_runtime.store import builds, folders
from asr_runtime.store.names import HubModel, ModelName, resolve

MOST_THREADS = 1024

log = logging.getLogger(__name__)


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
        if self.device != "auto":
            require_device(self.device)
            return self._load_on(self.device)
        if self.precision != "int8" and has_cuda():
            try:
                return self._load_on("cuda")
            except ModelError as error:
                log.warning("running on the CPU: %s", error)
        return self._load_on("cpu")

    def _load_on(self, device: str) -> Model:
        source, bare = self.source, bool(self.checkpoint)
        if isinstance(source, Path) and folders.holds_graphs(source, bare=bare):
            return self._load_from(source, device)
        if bare and (isinstance(source, Path) or source.entry):
            raise OptionError(
                f"checkpoint is only for ONNX graphs, and {source} is not a folder of them"
            )
        cached = partial(builds.cached_graphs, source, self.precision, device, bare=bare)
        entry = cached()
        try:
            return self._load_from(entry.folder, device)
        except DamagedFile:
            if not entry.discredit():  # Damage can leave the files' sizes and dates alone.
                raise
        return self._load_from(cached().folder, device)

    def _load_from(self, folder: Path, device: str) -> Model:
        graphs = folders.open_folder(folder, self.precision, device, self.checkpoint)
        threads = int(self.threads or default_threads())
        if device == "cpu":
            crew = Crew(lambda share: graphs.load(Placement(share)), threads)
        else:  # One worker feeds an accelerator.
            crew = Crew(lambda _: graphs.load(Placement(threads, device)), 1)
        family = graphs.family
        name = self.source.name if isinstance(self.source, Path) else str(self.source)
        vocabulary = Vocabulary(family.tokenizer, family.vocabulary_size, family.whole_tokenizer)
        return Model(name, family, vocabulary, crew)
