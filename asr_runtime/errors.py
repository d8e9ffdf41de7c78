"""The errors that callers can catch."""

from pathlib import Path
from typing import Self


class AsrError(Exception):
    """Something the user can put right. The message is one line and says how."""


class OptionError(AsrError, ValueError):
    """The call itself is wrong: an unknown model name, language or setting."""


class AudioError(AsrError):
    """One input cannot be read. Other inputs may still work."""


class ModelError(AsrError):
    """The model cannot be fetched, built, loaded or run."""


class DamagedFile(ModelError):
    """A model's file is there but unusable. Where it is a cached copy, it is made again."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path

    @classmethod
    def at(cls, path: Path, problem: str) -> Self:
        return cls(f"{path} is damaged ({problem}); replace it with a complete copy", path)


class NoWeights(ModelError):
    """A hub model has no checkpoint to build from. It may still have graphs."""


def reason(error: BaseException) -> str:
    """Another library's error as a phrase that fits in a one-line message."""
    text = getattr(error, "strerror", None) or str(error)
    return " ".join(text.split()).rstrip(".") or type(error).__name__
