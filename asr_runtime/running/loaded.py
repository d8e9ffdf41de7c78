"""Holds a model, and exchanges it for one that is loaded with another number of threads."""

import logging
import threading

from asr_runtime.loading.folders import Graphs
from asr_runtime.model import SpeechModel
from asr_runtime.sessions.pool import give_back_freed_memory

log = logging.getLogger("asr_runtime")


class LoadedModel:
    def __init__(self, graphs: Graphs, model: SpeechModel) -> None:
        self.graphs, self.info = graphs, model.info
        self._model: SpeechModel | None = model
        self._threads = model.info.cores
        self._loading = threading.Lock()

    def with_threads(self, threads: int) -> SpeechModel:
        """The old one is let go first, so that the weights are never in memory twice.

        If loading then fails, the error is the caller's, and the next caller tries again.
        """
        with self._loading:
            if self._model and threads != self._threads:
                if self.graphs.are_unchanged:
                    self._model = None
                    give_back_freed_memory()
                else:
                    log.warning("the files of %s have changed; it runs as loaded", self.info.name)
            self._threads = threads
            self._model = self._model or self.graphs.load(threads)
            return self._model
