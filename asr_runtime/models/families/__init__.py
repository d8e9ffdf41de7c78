"""The model families, by the `model_type` in their config.json."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.errors import ModelError, reason
from asr_runtime.models.ctc.loader import CtcLoader
from asr_runtime.models.families.granite import Granite
from asr_runtime.models.families.moonshine import Moonshine
from asr_runtime.models.families.moonshine_streaming import MoonshineStreaming
from asr_runtime.models.families.parakeet import TRANSDUCER_TYPES, ParakeetCtc, ParakeetTransducer
from asr_runtime.models.families.whisper import Whisper
from asr_runtime.models.seam import SpeechModel
from asr_runtime.models.seq2seq.loader import Seq2SeqLoader
from asr_runtime.models.seq2seq.streaming_loader import StreamingLoader
from asr_runtime.models.transducer.loader import TransducerLoader
from asr_runtime.store.checkpoint import CONFIG, ModelSettings, read_json
from asr_runtime.store.weights import Weights


class Loader(Protocol):
    """One checkpoint's family, joined to the way that it decodes."""

    targets: Sequence[str]

    def write_graphs(self, weights: Weights, folder: Path, target: str, precision: str) -> None: ...

    def calibrate(self, folder: Path, target: str, *, is_tuned: bool) -> None:
        """Measure what its shortcuts need, and check them unless they were tuned on it."""

    def load_bundle(self, folder: Path, target: str, placement: Placement) -> SpeechModel: ...

    def load_foreign(self, files: Sequence[Path], placement: Placement) -> SpeechModel: ...


FAMILIES: dict[str, Callable[[ModelSettings], Loader]] = {
    "whisper": lambda settings: Seq2SeqLoader(Whisper(settings)),
    "moonshine": lambda settings: Seq2SeqLoader(Moonshine(settings)),
    "moonshine_streaming": lambda settings: StreamingLoader(MoonshineStreaming(settings)),
    **dict.fromkeys(
        TRANSDUCER_TYPES, lambda settings: TransducerLoader(ParakeetTransducer(settings))
    ),
    "parakeet_ctc": lambda settings: CtcLoader(ParakeetCtc(settings)),
    "granite_speech5_ctc": lambda settings: CtcLoader(Granite(settings)),
}


def check_architecture(folder: Path) -> str:
    """It needs config.json alone, so nothing large is downloaded for a model that cannot run."""
    model_type = str(read_json(folder / CONFIG).get("model_type", "unknown"))
    if model_type not in FAMILIES:
        raise ModelError(
            f"the architecture '{model_type}' is not supported; "
            "use a Whisper, Moonshine, Parakeet or Granite checkpoint in the transformers format"
        )
    return model_type


def open_family(folder: Path, name: str, languages: tuple[str, ...]) -> Loader:
    make = FAMILIES[check_architecture(folder)]
    try:
        return make(ModelSettings(folder, name, languages))
    except (KeyError, TypeError, ZeroDivisionError) as error:
        raise ModelError(
            f"config.json lacks a setting or has a wrong one: {reason(error)}"
        ) from error
