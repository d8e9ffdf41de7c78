"""The errors that callers can catch."""

import os
import re
import shlex
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self


class AsrError(Exception):
    """Something the user can put right. The message is one line and says how."""


class OptionError(AsrError, ValueError):
    """The call itself is wrong: an unknown model name, language or setting."""


class OtherText(AsrError):
    """The text that is to be aligned is not what the recording says."""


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


class NoSpeakerModels(ModelError):
    """The networks that find speakers cannot be fetched or loaded."""


class FailedTransfer(ModelError):
    """The network, the hub or the disk failed. The same download may work another time."""


class UnexpectedError(AsrError):
    """A fault in this program or a library. Its cause is the original error."""


# These end one input, and leave the others to go on.
INPUT_FAILURES = (AudioError, ModelError, UnexpectedError)


@contextmanager
def containing_faults() -> Iterator[None]:
    try:
        yield
    except AsrError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise UnexpectedError(
            f"an unexpected {type(error).__name__} in {Path(place.filename).name}, line "
            f"{place.lineno} ({reason(error)}); please report it"
        ) from error


def quoted(argument: str | os.PathLike[str]) -> str:
    """As it is typed in this system's shell, for a command that a message suggests."""
    text = os.fspath(argument)
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def reason(error: BaseException) -> str:
    """Another library's error as a phrase that fits in a one-line message."""
    text = getattr(error, "strerror", None) or str(error)
    return " ".join(text.split()).rstrip(".") or type(error).__name__
