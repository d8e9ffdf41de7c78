"""Holds the models that have been loaded, and lets go of those that have long been idle."""

from __future__ import annotations

import logging
import threading
import time
import weakref
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager

from asr_runtime.engine.sessions.pool import give_back_freed_memory
from asr_runtime.models.loading import room
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.loading.folders import Graphs
from asr_runtime.models.seam import ModelInfo, SpeechModel
from asr_runtime.pipeline.running.retries import Retries
from asr_runtime.store.catalogue import CATALOGUE

IDLE_SECONDS = 60.0  # Loading a model again takes a second or two.

log = logging.getLogger("asr_runtime")


class LoadedModel:
    def __init__(
        self, graphs: Graphs, model: SpeechModel | None, info: ModelInfo, threads: int
    ) -> None:
        self.graphs, self.info = graphs, info
        self._model, self._threads = model, threads
        self._used = time.monotonic()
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
            self._threads, self._used = threads, time.monotonic()
            self._model = self._model or self.graphs.load(threads)
            return self._model

    def let_go_if_idle(self) -> bool:
        """A worker holds its model through a whole backlog, without asking for it again."""
        with self._loading:
            if self._model and time.monotonic() - self._used >= IDLE_SECONDS:
                reference, self._model = weakref.ref(self._model), None
                self._model, self._used = reference(), time.monotonic()
            return self._model is None

    def inherited(self) -> LoadedModel:
        """For a forked child, in which its lock may be held for ever."""
        return LoadedModel(self.graphs, self._model, self.info, self._threads)


class LoadedModels:
    def __init__(self, choice: ModelChoice, parent: LoadedModels | None = None) -> None:
        """A forked child keeps its `parent`'s models, if they have no threads of their own."""
        self.choice = choice
        self.named = None if choice.is_auto else choice.name
        self.cores = choice.cores  # How many single-threaded workers may share them.
        self.is_narrow = False  # Whether each call has one thread, or else all.
        self.retries = Retries()
        self.lead = choice.source.name  # The latest call's, which the next is likely to want too.
        is_shared = parent and choice.cores == 1 and choice.device == "cpu"
        loaded = parent._loaded if parent and is_shared else {}
        self._loaded: dict[str, LoadedModel] = {n: each.inherited() for n, each in loaded.items()}
        self._kept: dict[int, Container[str]] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._is_watched = False
        self._watching = threading.Lock()

    @property
    def threads(self) -> int:
        return 1 if self.is_narrow else self.cores

    @property
    def names(self) -> list[str]:
        return [*self._loaded]

    def model(self, name: str) -> SpeechModel:
        """One that `load` has been given. If it has been let go of since, it is loaded again."""
        loaded = self._loaded.get(name) or self.load(self.choice.of(name))
        return loaded.with_threads(self.threads)

    def load(self, choice: ModelChoice) -> LoadedModel:
        with self._locks.setdefault(choice.name, threading.Lock()):
            if not (loaded := self._loaded.get(choice.name)):
                loaded = self._loaded[choice.name] = self._open(choice)
        self._watch()
        return loaded

    @contextmanager
    def keeping(self, names: Container[str]) -> Iterator[None]:
        """For a live stream, which may be silent for long and must then answer at once."""
        self._kept[id(names)] = names
        try:
            yield
        finally:
            del self._kept[id(names)]  # Without a lock, since the collector may do it.

    def let_go_of_idle(self) -> bool:
        """Returns whether any is left that may yet be let go of."""
        kept = [{self.named or self.lead}, *self._kept.copy().values()]
        for name, loaded in self._loaded.copy().items():
            if not any(name in names for names in kept) and loaded.let_go_if_idle():
                del self._loaded[name]
                give_back_freed_memory()
        with self._watching:
            self._is_watched = len(self._loaded) > 1
            return self._is_watched

    def _open(self, choice: ModelChoice) -> LoadedModel:
        if choice is not self.choice:
            held = sum(parameters(name) for name in (choice.name, *self.names))
            room.require_memory(choice.name, room.graph_bytes(held, choice.precision))
        graphs, model = (choice.on_one_thread() if self.is_narrow else choice).open()
        if not self._loaded:
            self.cores = model.info.cores
        return LoadedModel(graphs, model, model.info, self.threads)

    def _watch(self) -> None:
        with self._watching:
            if len(self._loaded) > 1 and not self._is_watched:
                self._is_watched = True
                repeat(self.let_go_of_idle, IDLE_SECONDS / 4)


def repeat(method: Callable[[], bool], seconds: float) -> None:
    """Until it gives False, or its object is dropped. The thread does not keep that alive."""
    is_dropped = threading.Event()
    reference = weakref.WeakMethod(method, lambda _: is_dropped.set())

    def run() -> None:
        while not is_dropped.wait(seconds) and (reference() or bool)():
            pass

    threading.Thread(target=run, name="asr-runtime-idle", daemon=True).start()


def parameters(name: str) -> int:
    """A model from elsewhere was checked when it was built."""
    return CATALOGUE[name].million_parameters * 10**6 if name in CATALOGUE else 0
