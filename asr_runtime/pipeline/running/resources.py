"""The scheduler and the speaker networks: loaded when first needed, and after a fork."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from asr_runtime.errors import ModelError, NoSpeakerModels
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.pipeline.running.loaded import LoadedModels
from asr_runtime.pipeline.running.scheduler import Scheduler
from asr_runtime.support.extras import require

if TYPE_CHECKING:
    from asr_runtime.pipeline.running.speakers import SpeakerFinder

# A server's models share one.
_finders: WeakValueDictionary[object, SpeakerFinder] = WeakValueDictionary()


class Resources:
    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice
        # By process: a forked child inherits none of the threads, and perhaps a lock that is held.
        self._schedulers: dict[int, Scheduler] = {}
        self._finder: SpeakerFinder | None = None
        self._locks: dict[tuple[int, str], threading.Lock] = {}

    def scheduler(self) -> Scheduler:
        choice, process = self._choice, os.getpid()
        with self._locks.setdefault((process, "speech"), threading.Lock()):
            if process not in self._schedulers:
                parent = next((each.models for each in self._schedulers.values()), None)
                self._schedulers = {process: Scheduler(LoadedModels(choice, parent))}
            return self._schedulers[process]

    def speaker_finder(self) -> SpeakerFinder:
        choice, process = self._choice, os.getpid()
        with self._locks.setdefault((process, "speakers"), threading.Lock()):
            require("speakers")
            from asr_runtime.pipeline.running.speakers import SpeakerFinder

            key = (process, choice.speaker_model, choice.cores)
            try:
                self._finder = _finders[key] = _finders.get(key) or SpeakerFinder(*key[1:])
            except ModelError as error:
                raise NoSpeakerModels(str(error)) from error
            return self._finder
