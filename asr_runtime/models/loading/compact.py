"""Builds from a model's compact file, which is a fraction of the checkpoint's download."""

from pathlib import Path

from asr_runtime.audio.reading.load import SAMPLE, SAMPLE_TEXT, load_audio
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.errors import ModelError
from asr_runtime.models.families import open_family
from asr_runtime.models.loading.origins import Parts
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.store import checkpoint
from asr_runtime.store.bundle import read_manifest
from asr_runtime.store.catalogue import CompactFile
from asr_runtime.store.hub_files import is_sound
from asr_runtime.store.names import HubModel
from asr_runtime.store.weights import Weights
from asr_runtime.text.scripts import letters

BYTES_PER_WEIGHT = 1.14  # With its scales, and the tensors that stay floats.


class CompactParts(Parts):
    """The checkpoint's settings, with that file's weights."""

    def __init__(self, source: HubModel, file: CompactFile) -> None:
        super().__init__(source, None, afresh=False)
        self.file = file

    @property
    def saves_a_download(self) -> bool:
        return not (self.base.folder / checkpoint.WEIGHTS).exists()

    @property
    def is_here(self) -> bool:
        return (self.base.folder / self.file.name).exists()

    def weight_sizes(self) -> dict[str, int]:
        download = self.base.download
        return {self.file.name: (download and download.size(self.file.name)) or 0}

    def parameters(self, stored_bytes: int) -> float:
        return stored_bytes / BYTES_PER_WEIGHT

    def weights(self) -> Weights:
        from asr_runtime.store.nemo_gguf import GgufWeights  # gguf is slow to import.

        if not is_sound(path := self.base.folder / self.file.name, self.file.sha256):
            raise ModelError("its checksum is wrong")
        return GgufWeights(path, self.file.fingerprint)


def prove(bundle: Path) -> None:
    """A file that is read in the wrong way still gives graphs that run."""
    if letters(heard := _heard(bundle)) != letters(SAMPLE_TEXT):
        raise ModelError(f"what was built from it misheard a known sentence as {heard!r:.60}")


def _heard(bundle: Path) -> str:
    """Nothing keeps the model, since Windows cannot replace the files that it has mapped."""
    manifest = read_manifest(bundle)
    family = open_family(bundle, manifest.source, manifest.languages)
    model = family.load_bundle(bundle, manifest.target, Placement(default_threads(), is_brief=True))
    with model.encode(load_audio(SAMPLE)) as encoded:
        return encoded.decode(DecodeRequest()).text
