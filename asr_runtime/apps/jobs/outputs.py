"""Says where outputs go."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from asr_runtime.errors import OptionError, reason
from asr_runtime.support.atomic import temporary_beside
from asr_runtime.transcript.writers.limits import Limits


@dataclass(frozen=True)
class OutputFolder:
    folder: Path
    formats: Sequence[str]
    limits: Limits
    overwrite: bool
    file_name: str | None = None  # Of the only output, where the user has chosen it.

    def __post_init__(self) -> None:
        """Fail now, not after an hour of work."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            probe = temporary_beside(self.folder / "probe")
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise OptionError(
                f"cannot write to the folder {self.folder}: {reason(error)}"
            ) from error

    def paths(self, stem: Path) -> dict[str, Path]:
        return {name: self.folder / (self.file_name or f"{stem}.{name}") for name in self.formats}

    def missing(self, stem: Path) -> dict[str, Path]:
        """The files that may be written, by format."""
        paths = self.paths(stem).items()
        return {name: path for name, path in paths if self.overwrite or not os.path.isfile(path)}

    def unused(self, stem: Path) -> Path:
        """That name, or the first numbered one that no file has yet."""
        if self.file_name:
            return stem
        names = chain([stem], (Path(f"{stem}-{number}") for number in count(2)))
        return next(name for name in names if len(self.missing(name)) == len(self.formats))
