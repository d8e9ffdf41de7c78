"""Works out what the `model` argument refers to."""

import difflib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from asr_runtime.errors import OptionError
from asr_runtime.store.catalogue import AUTO, BY_REPOSITORY, CATALOGUE, SHORT_NAMES, Entry, Pin

ModelName: TypeAlias = str | os.PathLike[str]

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str | None = None
    purpose: str = field(default="", compare=False)  # Why it is fetched, as in "to translate".
    outlook: str = field(default="", compare=False)  # What else may be fetched after it.

    @property
    def entry(self) -> Entry | None:
        return BY_REPOSITORY.get(self.repository.lower())

    @property
    def pin(self) -> Pin | None:
        """Unless another revision was asked for."""
        pin = self.entry.pin if self.entry else None
        return pin if pin and self.revision in (None, pin.commit) else None

    @property
    def wanted_revision(self) -> str | None:
        return self.pin.commit if self.pin else self.revision

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        name = self.entry.name if self.entry else self.repository
        return f"{name}@{self.revision}" if self.revision else name


def resolve(model: ModelName) -> HubModel | Path:
    """A catalogue name wins over a folder of that name, and a folder over a hub id."""
    if not isinstance(model, str | os.PathLike):
        raise OptionError(f"model must be a name or a folder, not {model!r}")
    text = os.fspath(model)
    name, _, revision = text.partition("@")
    if isinstance(model, str) and (
        entry := CATALOGUE.get(SHORT_NAMES.get(name.lower(), name.lower()))
    ):
        return HubModel(entry.repository, revision or None)
    if isinstance(model, str) and name.lower() == AUTO:
        raise OptionError("auto stands for several models; name one, such as parakeet")
    path = os.path.expanduser(text)
    if os.path.isdir(path):
        return Path(path).resolve()
    if os.path.isfile(path):
        raise OptionError(f"'{text}' is a file; name the folder that holds the model")
    if isinstance(model, str) and HUB_ID.fullmatch(name):
        return HubModel(name, revision or None)
    if "/" in name or os.sep in name:
        raise OptionError(f"there is no model folder '{text}'; check the path")

    close = [known for known in CATALOGUE if known.endswith(f"-{name.lower()}")]
    close += difflib.get_close_matches(name.lower(), [*CATALOGUE, *SHORT_NAMES, AUTO], n=1)
    hint = f"did you mean '{close[0]}'? " if close else ""
    raise OptionError(
        f"unknown model '{text}'; {hint}`asr-runtime models` lists the names, "
        "and a Hugging Face id or a folder works too"
    )
