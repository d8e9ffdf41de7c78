"""On-device speech to text: Parakeet, Whisper and Moonshine on onnxruntime."""

from typing import TYPE_CHECKING

from asr_runtime.errors import AsrError
from asr_runtime.transcript import Cancelled, Partial, Segment, Transcript, Word

if TYPE_CHECKING:
    from asr_runtime.recognizer import Recognizer

__all__ = ["AsrError", "Cancelled", "Partial", "Recognizer", "Segment", "Transcript", "Word"]
__version__ = "0.1.0"

if not TYPE_CHECKING:

    def __getattr__(name):
        """Recognizer brings in numpy and onnxruntime, which `--help` should not wait for."""
        if name != "Recognizer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from asr_runtime.recognizer import Recognizer

        return Recognizer

    def __dir__():
        return __all__
