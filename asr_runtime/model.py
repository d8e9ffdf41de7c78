"""Loads a model, whatever form it comes in, into a family and an engine."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from asr_runtime.decoding.detokenizer import Vocabulary
from asr_runtime.engine.graphs import Graphs
from asr_runtime.engine.growing import GrowingEngine
from asr_runtime.engine.in_place import InPlaceEngine
from asr_runtime.engine.portable import PortableEngine
from asr_runtime.engine.protocol import Engine
from asr_runtime.engine.threads import default_threads
from asr_runtime.errors import DamagedFile, ModelError, OptionError
from asr_runtime.families.base import Family
from asr_runtime.options import DEVICES, PRECISIONS, check_choice, check_count
from asr_runtime.pipeline.crew import Crew
from asr_runtime.store import builds, checkpoint
from asr_runtime.store.bundle import MANIFEST, read_manifest
from asr_runtime.store.names import HubModel, ModelName, resolve
from asr_runtime.store.targets import runs_cpu_target

MOST_THREADS = 1024
ENGINES = {"cpu": InPlaceEngine, "portable": PortableEngine}


@dataclass(frozen=True)
class Model:
    name: str
    family: Family
    vocabulary: Vocabulary
    crew: Crew

    @property
    def engine(self) -> Engine:
        return self.crew.engine


@dataclass(frozen=True)
class ModelChoice:
    """A model and how to run it, checked but not yet loaded."""

    source: HubModel | Path
    precision: str
    device: str
    threads: int | None
    checkpoint: HubModel | Path | None  # Describes graphs that come without their own settings.

    @classmethod
    def parse(
        cls,
        model: ModelName,
        precision: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
        checkpoint: ModelName | None = None,
    ) -> ModelChoice:
        check_choice("precision", precision, PRECISIONS)
        check_choice("device", device, DEVICES)
        if threads is not None:
            check_count("threads", threads, MOST_THREADS)
        settings = None if checkpoint is None else resolve(checkpoint)
        return cls(resolve(model), precision, device, threads, settings)

    def load(self) -> Model:
        source, threads = self.source, int(self.threads or default_threads())
        if isinstance(source, Path) and (source / MANIFEST).exists() and not _has_weights(source):
            family, crew = _load_bundle(source, self.precision, threads)
        elif isinstance(source, Path) and any(source.glob("*.onnx")) and not _has_weights(source):
            family, crew = _load_growing(source, threads, self.checkpoint)
        elif self.checkpoint:
            raise OptionError(
                f"checkpoint is only for ONNX graphs, and {source} is not a folder of them"
            )
        else:
            family, crew = _load_checkpoint(source, self.precision, threads)
        name = source.name if isinstance(source, Path) else str(source)
        vocabulary = Vocabulary(family.tokenizer, family.vocabulary_size)
        return Model(name, family, vocabulary, crew)


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors"))


def _load_checkpoint(source: HubModel | Path, precision: str, threads: int) -> tuple[Family, Crew]:
    variant = (
        "cpu" if runs_cpu_target() else "portable",
        "int8" if precision == "auto" else precision,
    )
    entry = builds.cached_bundle(source, *variant)
    try:
        return _load_bundle(entry.folder, precision, threads)
    except DamagedFile:  # Damage that left the files' sizes and dates alone.
        entry.remove()
        return _load_bundle(builds.cached_bundle(source, *variant).folder, precision, threads)


def _load_bundle(folder: Path, precision: str, threads: int) -> tuple[Family, Crew]:
    manifest = read_manifest(folder)
    if precision not in ("auto", manifest.precision):
        raise OptionError(f"{folder} holds {manifest.precision} graphs; leave precision as auto")
    if manifest.target not in ENGINES or (manifest.target == "cpu" and not runs_cpu_target()):
        raise ModelError(
            f"{folder} was built for the target '{manifest.target}', which cannot run here; "
            "upgrade onnxruntime and asr-runtime, or use a portable bundle"
        )
    family = checkpoint.read_family(folder, manifest.languages)
    return family, Crew(lambda n: ENGINES[manifest.target](Graphs.load(folder, n), family), threads)


def _load_growing(
    folder: Path, threads: int, settings: HubModel | Path | None
) -> tuple[Family, Crew]:
    if isinstance(settings, HubModel):
        from asr_runtime.store.hub import Download

        files = Download(settings).settings()
    elif settings or (folder / checkpoint.CONFIG).exists():
        files = settings or folder
    else:
        raise OptionError(
            f"{folder} has graphs but no config.json; name the model that they were exported "
            "from with checkpoint= or --checkpoint"
        )
    family = checkpoint.read_family(files, builds.declared(settings or folder, files).languages)
    return family, Crew(lambda n: GrowingEngine(Graphs.load(folder, n), family), threads)
