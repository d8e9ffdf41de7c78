"""Loads the model that a caller has chosen, on the device that suits it."""

import logging
from functools import partial
from pathlib import Path

from asr_runtime.errors import DamagedFile, ModelError, OptionError
from asr_runtime.loading import builds, folders
from asr_runtime.model import SpeechModel
from asr_runtime.sessions.devices import DEVICE_NAMES, PRECISIONS, Placement
from asr_runtime.sessions.limits import default_threads
from asr_runtime.sessions.providers import has_cuda, require_device
from asr_runtime.store.names import ModelName, resolve
from asr_runtime.store.speaker_models import EMBEDDING, HubFile, resolve_speaker_model
from asr_runtime.validation import check_choice, check_count

MOST_THREADS = 1024

log = logging.getLogger(__name__)


class ModelChoice:
    """A model and how to run it, checked but not yet loaded."""

    speaker_model: HubFile | Path = EMBEDDING  # For one that was pickled without it.

    def __init__(
        self,
        model: ModelName,
        precision: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
        checkpoint: ModelName | None = None,
        speaker_model: ModelName | None = None,
    ) -> None:
        check_choice("precision", precision, PRECISIONS)
        check_choice("device", device, DEVICE_NAMES)
        if threads is not None:
            check_count("threads", threads, MOST_THREADS)
        self.precision, self.device, self.threads = precision, device, threads
        # It describes graphs that come without their own settings.
        self.checkpoint = None if checkpoint is None else resolve(checkpoint)
        self.source = resolve(model)
        self.speaker_model = resolve_speaker_model(speaker_model)

    @property
    def cores(self) -> int:
        return int(self.threads or default_threads())

    def load(self) -> SpeechModel:
        if self.device != "auto":
            require_device(self.device)
            return self._load_on(self.device)
        if self.precision != "int8" and has_cuda():
            try:
                return self._load_on("cuda")
            except ModelError as error:
                log.warning("running on the CPU: %s", error)
        return self._load_on("cpu")

    def _load_on(self, device: str) -> SpeechModel:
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

    def _load_from(self, folder: Path, device: str) -> SpeechModel:
        placement = Placement(self.cores, device)
        return folders.load_folder(
            folder, self.source.name, self.precision, placement, self.checkpoint
        )
