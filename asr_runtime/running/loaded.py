"""Holds the models that have been loaded, and finds the best that can be had for a job."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator, Sequence

from asr_runtime.errors import ModelError
from asr_runtime.loading import builds, room
from asr_runtime.loading.choice import ModelChoice
from asr_runtime.loading.folders import Graphs
from asr_runtime.model import ModelInfo, SpeechModel
from asr_runtime.sessions.pool import give_back_freed_memory
from asr_runtime.store.catalogue import CATALOGUE

log = logging.getLogger("asr_runtime")


class LoadedModel:
    def __init__(
        self, graphs: Graphs, model: SpeechModel | None, info: ModelInfo, threads: int
    ) -> None:
        self.graphs, self.info = graphs, info
        self._model, self._threads = model, threads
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

    def inherited(self) -> LoadedModel:
        """For a forked child, in which its lock may be held for ever."""
        return LoadedModel(self.graphs, self._model, self.info, self._threads)


class LoadedModels:
    def __init__(self, choice: ModelChoice, parent: LoadedModels | None = None) -> None:
        """A forked child keeps its `parent`'s models, if they have no threads of their own."""
        self.named = None if choice.is_auto else choice.name
        self.cores = choice.cores  # How many single-threaded workers may share them.
        self.is_narrow = False  # Whether each call has one thread, or else all.
        self._choice = choice
        is_shared = parent and choice.cores == 1 and choice.device == "cpu"
        loaded = parent._loaded if parent and is_shared else {}
        self._loaded: dict[str, LoadedModel] = {n: each.inherited() for n, each in loaded.items()}
        self.failures: dict[str, ModelError] = {}
        self._chosen: dict[tuple[object, ...], ModelInfo | None] = {}
        self._fetched: set[str] = set()
        self._said: set[str] = set()
        self._choosing = threading.Lock()

    @property
    def threads(self) -> int:
        return 1 if self.is_narrow else self.cores

    @property
    def are_loaded(self) -> bool:
        return bool(self._loaded)

    def model(self, name: str) -> SpeechModel:
        """One that `best` has given."""
        return self._loaded[name].with_threads(self.threads)

    def best(self, names: Sequence[str], purpose: str, *, downloads: bool) -> ModelInfo:
        if info := self._choose(names, purpose, downloads, is_needed=True):
            return info
        raise AssertionError  # `_choose` raises where a model is needed and there is none.

    def best_if_any(
        self, names: Sequence[str], purpose: str, *, downloads: bool
    ) -> ModelInfo | None:
        return self._choose(names, purpose, downloads, is_needed=False) if names else None

    def fetch(self, names: Sequence[str], purpose: str) -> None:
        if names[0] in {*self._loaded, *self.failures, *self._fetched}:
            return
        self._fetched.add(names[0])
        try:
            self._choice.of(names[0], purpose).build()
        except ModelError as error:
            self.failures[names[0]] = error
            self._say_once(names[0], f"{names[0]} cannot be used {purpose}: {error}")

    def _choose(
        self, names: Sequence[str], purpose: str, downloads: bool, *, is_needed: bool
    ) -> ModelInfo | None:
        if loaded := self._loaded.get(names[0]):  # Without the lock, which a download may hold.
            return loaded.info
        with self._choosing:
            if (key := (*names, downloads, is_needed)) not in self._chosen:
                self._chosen[key] = self._first(names, purpose, downloads, is_needed)
            return self._chosen[key]

    def _first(
        self, names: Sequence[str], purpose: str, downloads: bool, is_needed: bool
    ) -> ModelInfo | None:
        if (best := names[0]) == self.named:
            return self._load(self._choice)
        order = _in_order(names, downloads=downloads, settles_for_less=is_needed)
        for name in (name for name in order if name not in self.failures):
            try:
                info = self._load(self._choice.of(name, purpose))
            except ModelError as error:
                self.failures[name] = error
                continue
            if name != best:
                self._say_once(best, f"using {name} {purpose}, because {self._why_not(best)}")
            return info
        if is_needed:
            failures, self.failures = self.failures, {}  # The next call tries again.
            raise failures.get(best) or ModelError(self._why_not(best))
        self._say_once(best, f"there is no model {purpose}, because {self._why_not(best)}")
        return None

    def _load(self, choice: ModelChoice) -> ModelInfo:
        if choice.name not in self._loaded:
            if choice is not self._choice:
                held = sum(_size(name) for name in (choice.name, *self._loaded))
                room.require_room_for(choice.name, held, choice.precision)
            graphs, model = (choice.on_one_thread() if self.is_narrow else choice).open()
            if not self._loaded:
                self.cores = model.info.cores
            self._loaded[choice.name] = LoadedModel(graphs, model, model.info, self.threads)
        return self._loaded[choice.name].info

    def _why_not(self, name: str) -> str:
        if error := self.failures.get(name):
            return f"{name} cannot be had ({error})"
        return f"{name} has not been fetched; `asr-runtime models fetch {name}` does that"

    def _say_once(self, name: str, message: str) -> None:
        if name not in self._said:
            self._said.add(name)
            log.warning(message)


def _in_order(names: Sequence[str], *, downloads: bool, settles_for_less: bool) -> Iterator[str]:
    """After the best come those that are here, and only then smaller ones to download.

    Lazily, since looking for a download takes longer than a short clip.
    """
    best, *others = names
    if downloads or builds.is_present(best):
        yield best
    yield from filter(builds.is_present, others)
    if downloads and settles_for_less:
        yield from (name for name in others if _size(name) < _size(best))


def _size(name: str) -> int:
    """In parameters. A model from elsewhere was checked when it was built."""
    return CATALOGUE[name].million_parameters * 10**6 if name in CATALOGUE else 0
