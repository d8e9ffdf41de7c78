"""Gathers a model's settings and weights. A fine-tune's may lie in several places."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.errors import AsrError, ModelError, OptionError
from asr_runtime.models.families import check_architecture
from asr_runtime.store import adapter, checkpoint
from asr_runtime.store.adapter import AdaptedWeights, Adapter, is_adapter
from asr_runtime.store.names import HubModel, resolve
from asr_runtime.store.weights import Weights

if TYPE_CHECKING:
    from asr_runtime.store.hub import Download

# The models whose tokenizers fine-tunes keep, by architecture and size of vocabulary.
STOCK_TOKENIZERS = {
    "whisper 51864": "whisper-tiny.en",
    "whisper 51865": "whisper-tiny",
    "whisper 51866": "whisper-large-v3-turbo",
    "moonshine 32768": "moonshine-tiny",
    "parakeet_tdt 8193": "parakeet",
}


class Origin:
    """A folder, or a hub model whose small files have been fetched."""

    def __init__(self, source: HubModel | Path, *, afresh: bool = False) -> None:
        self.source = source
        self.download: Download | None = None
        if isinstance(source, Path):
            self.folder = source
            return
        from asr_runtime.store.hub import model_or_adapter

        self.download = model_or_adapter(source, afresh=afresh)
        if not is_adapter(self.download.folder):
            check_architecture(self.download.folder)
        self.folder = self.download.settings()

    def weight_sizes(self) -> dict[str, int]:
        if download := self.download:
            return {name: download.size(name) or 0 for name in download.weight_names()}
        paths = (self.folder / name for name in checkpoint.weight_names(self.folder))
        return {path.name: checkpoint.existing(path).stat().st_size for path in paths}


class Parts:
    """`lender` has what the model lacks: an adapter's base weights, or else a tokenizer."""

    def __init__(
        self, source: HubModel | Path, lender: HubModel | Path | None, *, afresh: bool
    ) -> None:
        self._lender, self._afresh = lender, afresh
        self.own = self.base = Origin(source, afresh=afresh)
        self._adapter = Adapter(self.own.folder) if is_adapter(self.own.folder) else None
        if self._adapter:
            self.base = Origin(lender or _base_of(self._adapter), afresh=afresh)
        check_architecture(self.base.folder)

    def write_settings(self, folder: Path) -> None:
        """They are read where they lie first, so that an error names the user's own file."""
        for name in (checkpoint.CONFIG, checkpoint.GENERATION_CONFIG, *checkpoint.LEGAL_TEXTS):
            paths = (origin.folder / name for origin in (self.own, self.base))
            if path := next(filter(Path.exists, paths), None):
                if path.suffix == ".json":
                    checkpoint.read_json(path)
                shutil.copyfile(path, folder / name)
        config = checkpoint.read_json(folder / checkpoint.CONFIG)
        if self._adapter and self._adapter.unties_embeddings:
            untied = json.dumps(config | {"tie_word_embeddings": False}, indent=2)
            (folder / checkpoint.CONFIG).write_text(untied, "utf-8")
        homes = self._tokenizer_homes(f"{config['model_type']} {config.get('vocab_size')}")
        if not (home := next(filter(checkpoint.has_tokenizer, homes), None)):
            raise ModelError(
                f"{self.own.source} has no {checkpoint.TOKENIZER}, and its vocabulary is not a "
                "stock model's; name a model that has it with checkpoint= or --checkpoint"
            )
        checkpoint.write_tokenizer(home, folder)

    def weight_sizes(self) -> dict[str, int]:
        return self.base.weight_sizes()

    def parameters(self, stored_bytes: int) -> float:
        config = checkpoint.read_json(self.base.folder / checkpoint.CONFIG)
        return stored_bytes / (
            2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4
        )

    def weights(self) -> Weights:
        paths = (checkpoint.existing(self.base.folder / n) for n in self.base.weight_sizes())
        return AdaptedWeights(paths, self._adapter) if self._adapter else Weights(paths)

    def _tokenizer_homes(self, vocabulary: str) -> Iterator[Path]:
        yield from (self.own.folder, self.base.folder)
        if self._lender:
            yield Origin(self._lender, afresh=self._afresh).folder
        if self.base.folder.name.startswith("checkpoint-"):  # A Trainer saves it beside those.
            yield self.base.folder.parent
        if stock := STOCK_TOKENIZERS.get(vocabulary):
            yield Origin(resolve(stock), afresh=self._afresh).folder


def borrows(folder: Path) -> bool:
    return is_adapter(folder) or not checkpoint.has_tokenizer(folder)


def fingerprint(source: HubModel | Path, lender: HubModel | Path | None = None) -> str:
    """Changes when a folder's checkpoint does. A hub model stays as it was first fetched."""
    if isinstance(source, Path) and is_adapter(source) and not lender:
        with suppress(AsrError):  # Building it will say what is wrong.
            lender = resolve(str(checkpoint.read_json(source / adapter.CONFIG).get(adapter.BASE)))
    return _state(source) + (f" with {lender} {_state(lender)}" if lender else "")


def _state(source: HubModel | Path) -> str:
    if isinstance(source, HubModel):
        return ""
    names = (*checkpoint.SETTINGS, *checkpoint.SPLIT_TOKENIZER, checkpoint.CARD, adapter.CONFIG)
    paths = (source / n for n in (*names, adapter.WEIGHTS, *checkpoint.weight_names(source)))
    return " ".join(f"{p.stat().st_size}:{p.stat().st_mtime_ns}" for p in paths if p.exists())


def _base_of(lora: Adapter) -> HubModel | Path:
    try:
        return resolve(lora.base)
    except OptionError as error:
        raise OptionError(
            f"{lora.folder} is an adapter for {lora.base!r:.80}, which is not here; "
            "name its base model with checkpoint= or --checkpoint"
        ) from error
