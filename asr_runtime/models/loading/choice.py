"""Loads the model that a caller has chosen, on the device that suits it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import TypeAlias

from asr_runtime.engine.sessions.devices import PRECISIONS, Placement, parse_device
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.engine.sessions.providers import has_cuda, require_device
from asr_runtime.errors import DamagedFile, ModelError, OptionError
from asr_runtime.models.loading import builds, folders
from asr_runtime.models.loading.origins import borrows
from asr_runtime.models.seam import SpeechModel
from asr_runtime.store.bundle import check_bundle, is_bundle
from asr_runtime.store.catalogue import AUTO, CATALOGUE, PARAKEET
from asr_runtime.store.names import HubModel, ModelName, resolve
from asr_runtime.store.speaker_models import resolve_speaker_model
from asr_runtime.support.validation import check_choice, check_count

Opened: TypeAlias = tuple[folders.Graphs, SpeechModel]

MOST_THREADS = 1024
NEEDLESS_CHECKPOINT = "checkpoint is only for ONNX graphs, adapters and models without a tokenizer"

log = logging.getLogger(__name__)


class ModelChoice:
    """A model and how to run it, checked but not yet loaded."""

    def __init__(
        self,
        model: ModelName,
        precision: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
        checkpoint: ModelName | None = None,
        speaker_model: ModelName | None = None,
        provider_options: Mapping[str, object] | None = None,
    ) -> None:
        # Set for one input. If that proves long, the scheduler loads the model again.
        self.is_brief = False
        check_choice("precision", precision, PRECISIONS)
        device, self.provider_options = parse_device(device, provider_options)
        if threads is not None:
            check_count("threads", threads, MOST_THREADS)
        self.precision, self.device, self.threads = precision, device, threads
        # It has what the model lacks: settings, a tokenizer, or an adapter's base weights.
        self.checkpoint = None if checkpoint is None else resolve(checkpoint)
        self.is_auto = isinstance(model, str) and model.lower() == AUTO
        self.source = resolve(PARAKEET if self.is_auto else model)  # Auto's usual first listener.
        if self.is_auto and self.checkpoint:
            raise OptionError(f"{NEEDLESS_CHECKPOINT}, and auto is none of those")
        self.speaker_model = resolve_speaker_model(speaker_model)
        self.speaker_model_name = speaker_model

    @property
    def cores(self) -> int:
        return int(self.threads or default_threads())

    @property
    def name(self) -> str:
        return AUTO if self.is_auto else self.source.name

    def of(self, name: str, purpose: str = "", outlook: str = "") -> ModelChoice:
        """A catalogue model, to run in the same way."""
        other = copy(self)
        other.source = HubModel(CATALOGUE[name].repository, purpose=purpose, outlook=outlook)
        other.is_auto, other.checkpoint = False, None
        return other

    def on_one_thread(self) -> ModelChoice:
        narrow = copy(self)
        narrow.threads = 1
        return narrow

    def is_present(self) -> bool:
        """Whether it loads without a download."""
        source, device = self.source, self.devices()[0]
        return isinstance(source, Path) or builds.is_present(source, device, self.precision)

    def build(self) -> None:
        """A catalogue model, so that it later loads without the network."""
        builds.cached_graphs(self.source, self.precision, self.devices()[0], None)

    def load(self) -> SpeechModel:
        return self.open()[1]

    def open(self) -> Opened:
        *preferred, last = self.devices()
        for device in preferred:
            try:
                return self._load_on(device)
            except ModelError as error:
                log.warning("running on the CPU: %s", error)
        return self._load_on(last)

    def devices(self) -> list[str]:
        """Those to try, in order."""
        if self.device != "auto":
            require_device(self.device)
            return [self.device]
        tries_cuda = self.precision != "int8" and has_cuda(self.provider_options)
        return ["cuda", "cpu"] if tries_cuda else ["cpu"]

    def _load_on(self, device: str) -> Opened:
        source, bare = self.source, bool(self.checkpoint)
        if isinstance(source, Path) and folders.holds_graphs(source, bare=bare):
            if is_bundle(source):
                check_bundle(source)
            return self._load_from(source, device)
        if bare and (not borrows(source) if isinstance(source, Path) else source.entry):
            raise OptionError(f"{NEEDLESS_CHECKPOINT}, and {source} is none of those")
        cached = partial(builds.cached_graphs, source, self.precision, device, self.checkpoint)
        entry = cached()
        try:
            return self._load_from(entry.folder, device)
        except DamagedFile:
            if not entry.discredit():  # Damage can leave the files' sizes and dates alone.
                raise
        return self._load_from(cached().folder, device)

    def _load_from(self, folder: Path, device: str) -> Opened:
        is_brief = self.is_brief and self.cores > 1
        placement = Placement(self.cores, device, self.provider_options, is_brief)
        name = self.source.name
        graphs = folders.open_folder(folder, name, self.precision, placement, self.checkpoint)
        return graphs, graphs.load()
