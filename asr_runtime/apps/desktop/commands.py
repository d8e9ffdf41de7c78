"""What other threads ask of the microphone. `at` is when the user asked, by `time.monotonic`."""

from dataclasses import dataclass
from typing import TypeAlias

from asr_runtime.apps.desktop.cues import Cue


@dataclass(frozen=True)
class Start:
    at: float
    hold: float = 0.0  # Seconds for which the key must stay down, or it was only tapped.


@dataclass(frozen=True)
class Stop:
    at: float


@dataclass(frozen=True)
class Toggle:
    at: float


@dataclass(frozen=True)
class Shortcut:
    """The held key was used with another one."""

    at: float


@dataclass(frozen=True)
class Discard:
    pass


@dataclass(frozen=True)
class Close:
    pass


Command: TypeAlias = Start | Stop | Toggle | Shortcut | Discard | Close | Cue
