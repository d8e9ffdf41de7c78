"""A folder in the transformers format: its settings, its model card and its weight files."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from asr_runtime.errors import DamagedFile, ModelError, reason
from asr_runtime.store.integrity import refuse_pointer
from asr_runtime.store.tokenizer import read_pieces, read_tokenizer

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
TOKENIZER = "tokenizer.json"
PIECES = "vocab.txt"  # What NeMo's graphs have instead of a tokenizer.
SETTINGS = (CONFIG, GENERATION_CONFIG, TOKENIZER)
CARD = "README.md"
WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"


class Card(NamedTuple):
    licence: str | None = None
    languages: tuple[str, ...] = ()


class ModelSettings:
    """Everything about a model except its weights."""

    def __init__(self, folder: Path, name: str, languages: tuple[str, ...]) -> None:
        self.name = name
        self.languages = languages  # As the catalogue or the model card declares them.
        self.config = read_json(folder / CONFIG)
        generation = folder / GENERATION_CONFIG
        self.generation = read_json(generation) if generation.exists() else {}
        if (folder / PIECES).exists() and not (folder / TOKENIZER).exists():
            self.tokenizer, self.whole_tokenizer = read_pieces(existing(folder / PIECES))
        else:
            self.tokenizer, self.whole_tokenizer = read_tokenizer(existing(folder / TOKENIZER))


def require(config: Mapping[str, Any], supported: Mapping[str, Sequence[object]]) -> None:
    """Refuse variants of an architecture that its network here does not describe."""
    for key, values in supported.items():
        if key in config and config[key] not in values:
            raise ModelError(
                f"config.json sets {key} to {config[key]!r}; only {values[0]!r} is supported"
            )


def read_card(folder: Path) -> Card:
    """What the model card declares. A missing or malformed card declares nothing."""
    if (folder / CARD).is_file():
        from huggingface_hub import metadata_load

        with suppress(Exception):  # YAML, encoding and type errors alike.
            fields = metadata_load(folder / CARD) or {}
            languages = fields.get("language") or []
            licence = fields.get("license_name") or fields.get("license")
            codes = [languages] if isinstance(languages, str) else languages
            return Card(licence and str(licence), tuple(c for c in codes if isinstance(c, str)))
    return Card()


def weight_names(folder: Path) -> list[str]:
    index = folder / WEIGHTS_INDEX
    if (folder / WEIGHTS).exists() or not index.exists():
        return [WEIGHTS]
    shards = read_json(index).get("weight_map")
    if not isinstance(shards, dict):
        raise DamagedFile.at(index, "it has no weight_map")
    return sorted({Path(str(name)).name for name in shards.values()})


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(existing(path).read_bytes())
    except (ValueError, OSError) as error:
        raise DamagedFile.at(path, reason(error)) from error
    if not isinstance(value, dict):
        raise DamagedFile.at(path, "it is not a JSON object")
    return value


def existing(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(
            f"{path.parent} has no {path.name}; a checkpoint needs {CONFIG}, {TOKENIZER} and "
            "safetensors weights, as transformers' save_pretrained writes them"
        )
    refuse_pointer(path)
    return path
