"""Describes what shapes a transcript besides its recording, so that two runs can be compared."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

from asr_runtime.apps.jobs.recordings import file_digest
from asr_runtime.models.loading.origins import fingerprint
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.store.names import HubModel
from asr_runtime.transcript.writers import SUBTITLE_FORMATS
from asr_runtime.transcript.writers.limits import Limits

Described: TypeAlias = dict[str, Any]  # Plain JSON values, by name.

PART = ("start", "end", "track")  # With others, it is other audio that is transcribed.
LACKING = "lacking"  # The models that `auto` wanted, and had to do without.
DIGEST_LETTERS = 16


@dataclass(frozen=True)
class Settings:
    """Defaults are left out, so that a release with a new option does not redo everything."""

    part: Described = field(default_factory=dict)
    decoding: Described = field(default_factory=dict)
    subtitles: Described = field(default_factory=dict)
    can_have: Callable[[str], bool] = field(default=lambda name: False, compare=False)  # A model.

    @classmethod
    def of(cls, transcriber: Transcriber, options: Options, limits: Limits) -> Self:
        # `prefers_words` follows from the formats, and a new format must not redo the others.
        voices = _with_files_read(options.voices, cache(file_digest))  # Many may share a file.
        decoding = _not_default(dataclasses.replace(options, prefers_words=False, voices=voices))
        part = {name: decoding.pop(name) for name in PART if name in decoding}
        choice = transcriber.choice
        decoding["model"] = choice.name if choice.is_auto else _model(choice.source)
        if choice.checkpoint:
            decoding["checkpoint"] = _model(choice.checkpoint)
        if choice.precision != "auto":
            decoding["precision"] = choice.precision
        if choice.speaker_model_name and options.diarizes:
            name = os.path.expanduser(choice.speaker_model_name)
            decoding["speaker_model"] = _digest(_with_files_read(name))
        return cls(part, decoding, _not_default(limits), cache(transcriber.can_have))

    def for_format(self, format: str) -> Described:
        return self.decoding | (self.subtitles if format in SUBTITLE_FORMATS else {})

    def would_repeat(self, recorded: Described, asked: Described) -> bool:
        """Not if a model that the recorded run lacked can be had now."""
        is_same = {name: value for name, value in recorded.items() if name != LACKING} == asked
        return is_same and not any(map(self.can_have, lacking_in(recorded)))


def with_lacking(settings: Described, models: Collection[str]) -> Described:
    return settings | ({LACKING: ",".join(sorted(models))} if models else {})


def lacking_in(settings: Described) -> list[str]:
    return str(settings[LACKING]).split(",") if LACKING in settings else []


def _not_default(given: Options | Limits) -> Described:
    """Text is stored as a digest, since prompts and hotwords hold people's names."""
    usual = type(given)()
    values = {each.name: getattr(given, each.name) for each in dataclasses.fields(given)}
    return {
        name: value if isinstance(value, int | float | None) else _digest(value)
        for name, value in values.items()
        if value != getattr(usual, name)
    }


def _model(source: HubModel | Path) -> str:
    if not isinstance(source, Path):
        return str(source)
    graphs = sorted(path for pattern in ("*.onnx*", "*.ort") for path in source.rglob(pattern))
    states = [(path.stat().st_size, path.stat().st_mtime_ns) for path in graphs if path.exists()]
    return f"{source.name} {_digest([fingerprint(source), states])}"


def _with_files_read(value: Any, digest: Callable[[Any], str] = file_digest) -> Any:
    """A voice sample counts by its content, wherever it lies."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {name: _with_files_read(each, digest) for name, each in value.items()}
    if isinstance(value, tuple | list):
        return [_with_files_read(each, digest) for each in value]
    is_file = isinstance(value, str | os.PathLike) and os.path.isfile(value)
    return digest(value) if is_file else value


def _digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LETTERS]


def _plain(value: Any) -> object:
    """The same in every process, which the order of a set and an object's address are not."""
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Mapping):
        return dict(value)
    return getattr(value, "__dict__", None) or str(value)
