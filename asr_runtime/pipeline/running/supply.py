"""Finds the best model that can be had for each of one call's jobs."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from asr_runtime.errors import ModelError
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import ModelInfo
from asr_runtime.pipeline.running.loaded import LoadedModels, parameters
from asr_runtime.store.catalogue import PINS
from asr_runtime.store.progress import shown

log = logging.getLogger("asr_runtime")


class Supply:
    """A call keeps to its choices. The next one chooses anew, and so tries again what failed."""

    def __init__(
        self, models: LoadedModels, foreseen: Mapping[str, str], *, downloads: bool
    ) -> None:
        """`foreseen` has the purpose of each model that the call may come to need.

        Without `downloads`, it makes do with the models that are on this machine.
        """
        self.named = models.named
        self.given: set[str] = set()
        self.failures: dict[str, ModelError] = {}
        self._models, self._foreseen, self._downloads = models, foreseen, downloads
        self._chosen: dict[tuple[object, ...], ModelInfo | None] = {}
        self._fetched: set[str] = set()
        self._choosing = threading.Lock()

    def best(self, names: Sequence[str], purpose: str) -> ModelInfo:
        if info := self._choose(names, purpose, is_needed=True):
            return info
        if self._downloads:
            self._models.retries.hasten()
        raise ModelError(self.failures.get(names[0]) or self._why_not(names[0]))

    def best_if_any(self, names: Sequence[str], purpose: str) -> ModelInfo | None:
        return self._choose(names, purpose, is_needed=False) if names else None

    def fetch(self, names: Sequence[str], purpose: str) -> None:
        name = names[0]
        if not self._downloads or name in {*self._models.names, *self.failures, *self._fetched}:
            return
        self._fetched.add(name)
        purpose = self._foreseen.get(name, purpose)  # Of all its languages, and not the first's.
        try:
            self._models.retries.attempt(name, self._choice(name, purpose).build)
        except ModelError as error:
            self.failures[name] = error
            self._say_once(name, f"{name} cannot be used {purpose}: {error}")

    def _choose(self, names: Sequence[str], purpose: str, *, is_needed: bool) -> ModelInfo | None:
        if (key := (*names, is_needed)) not in self._chosen:  # A download may hold the lock.
            with self._choosing:
                if key not in self._chosen:
                    self._chosen[key] = info = self._first(names, purpose, is_needed)
                    self.given.update([info.name] if info else [])
        return self._chosen[key]

    def _first(self, names: Sequence[str], purpose: str, is_needed: bool) -> ModelInfo | None:
        models = self._models
        if (best := names[0]) == self.named:
            return models.load(models.choice).info
        order = self._in_order(names, settles_for_less=is_needed)
        for name in (name for name in order if name not in self.failures):
            load = partial(models.load, self._choice(name, purpose))
            try:
                info = (
                    load() if self._is_present(name) else models.retries.attempt(name, load)
                ).info
            except ModelError as error:
                self.failures[name] = error
                continue
            if name != best:
                self._say_once(best, f"using {name} {purpose}, because {self._why_not(best)}")
            return info
        if not is_needed:
            self._say_once(best, f"there is no model {purpose}, because {self._why_not(best)}")
        return None

    def _in_order(self, names: Sequence[str], *, settles_for_less: bool) -> Iterator[str]:
        """After the best come those that are here, and only then smaller ones to download.

        Lazily, since looking for a download takes longer than a short clip.
        """
        best, *others = names
        if self._downloads or self._is_present(best):
            yield best
        yield from filter(self._is_present, others)
        if self._downloads and settles_for_less:
            yield from (name for name in others if parameters(name) < parameters(best))

    def _is_present(self, name: str) -> bool:
        return name in self._models.names or self._models.choice.of(name).is_present()

    def _choice(self, name: str, purpose: str) -> ModelChoice:
        """One that must be downloaded comes with word of those that may follow it."""
        others = () if self._is_present(name) else self._foreseen.items()
        later = [
            f"{shown(PINS[other].megabytes * 1e6)} {its_purpose}"
            for other, its_purpose in others
            if other != name and other not in self.failures and not self._is_present(other)
        ]
        outlook = f"More may follow, as it is needed: {', '.join(later)}" if later else ""
        return self._models.choice.of(name, purpose, outlook)

    def _why_not(self, name: str) -> str:
        if error := self.failures.get(name):
            return f"{name} cannot be had ({error})"
        return f"{name} has not been fetched; `asr-runtime models fetch {name}` does that"

    def _say_once(self, name: str, message: str) -> None:
        if name not in (reported := self._models.retries.reported):
            reported.add(name)
            log.warning(message)
