"""On-device speech to text: Parakeet, Granite, Whisper and Moonshine on onnxruntime."""

from typing import TYPE_CHECKING

from asr_runtime.errors import AsrError, AudioError, ModelError, OptionError
from asr_runtime.transcript import Cancelled, Doubt, Partial, Segment, Transcript, Turn, Word

if TYPE_CHECKING:
    from asr_runtime.audio.reading.load import load_audio
    from asr_runtime.recognizer import Recognizer

__all__ = [
    "AsrError",
    "AudioError",
    "Cancelled",
    "Doubt",
    "ModelError",
    "OptionError",
    "Partial",
    "Recognizer",
    "Segment",
    "Transcript",
    "Turn",
    "Word",
    "load_audio",
]
__version__ = "0.1.0"

if not TYPE_CHECKING:

    def __getattr__(name):
        """These bring in numpy and onnxruntime, which `--help` should not wait for."""
        from importlib import import_module

        if not (
            module := {"Recognizer": "recognizer", "load_audio": "audio.reading.load"}.get(name)
        ):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__():
        return __all__
