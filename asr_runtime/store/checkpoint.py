"""A folder in the transformers format: its settings, its model card and its weight files."""

import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from asr_runtime.errors import DamagedFile, ModelError, quoted, reason
from asr_runtime.store.integrity import refuse_pointer
from asr_runtime.store.tokenizer import from_merges, read_pieces, read_tokenizer, write_detokenizer

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
TOKENIZER = "tokenizer.json"
PIECES = "vocab.txt"  # What NeMo's graphs have instead of a tokenizer.
SETTINGS = (CONFIG, GENERATION_CONFIG, TOKENIZER)
# What transformers 4 saves instead of tokenizer.json. Either of the last two has the added tokens.
SPLIT_TOKENIZER = ("vocab.json", "merges.txt", "added_tokens.json", "tokenizer_config.json")
CARD = "README.md"
LEGAL_TEXTS = ("LICENSE", "NOTICE")  # Whoever passes a model on must pass these on too.
WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
PICKLED_WEIGHTS = ("pytorch_model.bin", "pytorch_model.bin.index.json")
CONVERSION = (
    "import sys, transformers; transformers.AutoModelForSpeechSeq2Seq"
    ".from_pretrained(sys.argv[1]).save_pretrained(sys.argv[2])"
)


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
        elif has_tokenizer(folder) and not (folder / TOKENIZER).exists():
            self.tokenizer = joined = _joined_tokenizer(folder)
            self.whole_tokenizer = lambda: joined
        else:
            self.tokenizer, self.whole_tokenizer = read_tokenizer(existing(folder / TOKENIZER))


def has_tokenizer(folder: Path) -> bool:
    is_split = all((folder / name).exists() for name in SPLIT_TOKENIZER[:2])
    return is_split or (folder / TOKENIZER).exists()


def write_tokenizer(source: Path, folder: Path) -> None:
    if (path := source / TOKENIZER).exists():
        read_tokenizer(existing(path))
        shutil.copyfile(path, folder / TOKENIZER)
    else:
        _joined_tokenizer(source).save(str(folder / TOKENIZER))
    write_detokenizer(folder / TOKENIZER)


def _joined_tokenizer(folder: Path) -> Tokenizer:
    vocabulary, merges, added, config = (folder / name for name in SPLIT_TOKENIZER)
    tokens = read_json(added) if added.exists() else {}
    described = read_json(config).get("added_tokens_decoder", {}) if config.exists() else {}
    try:
        tokens |= {token["content"]: int(number) for number, token in described.items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedFile.at(config, "its added tokens cannot be read") from error
    return from_merges(existing(vocabulary), existing(merges), tokens)


def how_to_convert(model: str | Path, folder: str | Path) -> str:
    """Reading a pickle would need torch, and could run any code that its author chose."""
    return (
        f"{model} has its weights only in {PICKLED_WEIGHTS[0]}; where torch and transformers are "
        f'installed, convert them with `python -c "{CONVERSION}" {quoted(model)} {quoted(folder)}`'
    )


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
    except (ValueError, OSError, RecursionError) as error:
        raise DamagedFile.at(path, reason(error)) from error
    if not isinstance(value, dict):
        raise DamagedFile.at(path, "it is not a JSON object")
    return value


def existing(path: Path) -> Path:
    if not path.is_file():
        if path.name == WEIGHTS and any(path.with_name(n).exists() for n in PICKLED_WEIGHTS):
            raise ModelError(how_to_convert(path.parent, path.parent))
        raise ModelError(
            f"{path.parent} has no {path.name}; a checkpoint needs {CONFIG}, {TOKENIZER} and "
            "safetensors weights, as transformers' save_pretrained writes them"
        )
    refuse_pointer(path)
    return path
