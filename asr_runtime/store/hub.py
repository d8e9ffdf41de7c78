"""Downloads a checkpoint or graphs from the Hugging Face hub, into that library's own cache."""

import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub
from filelock import FileLock
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import tqdm

from asr_runtime.errors import FailedTransfer, ModelError, NoWeights
from asr_runtime.store import adapter, checkpoint
from asr_runtime.store.cache import MANIFEST
from asr_runtime.store.downloads import note_download
from asr_runtime.store.foreign import choose_graphs, only_graphs
from asr_runtime.store.hub_advice import advice, is_refusal
from asr_runtime.store.names import HubModel
from asr_runtime.store.progress import WATCHERS, announce

SMALLEST_SHOWN_BYTES = 5_000_000
COMMIT = re.compile("[0-9a-f]{40}")

# Windows seldom allows links. Without them only a second revision costs more, and we keep to one.
warnings.filterwarnings("ignore", "`huggingface_hub` cache-system uses symlinks")


class _Progress(tqdm):
    """A bar only for large files, and only on a terminal where nobody else draws one.

    Xet counts the bytes that it has received apart from those that it has written, and either may
    lead. A class with `update_transfer` is given both, where any other would get a bar for each.
    """

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        self._written = self._received = self._done = settings.get("initial") or 0
        self._size = settings.get("total") or 0
        if self._size < SMALLEST_SHOWN_BYTES or WATCHERS or not sys.stderr.isatty():
            settings["disable"] = True
        super().__init__(*arguments, **settings)  # type: ignore[no-untyped-call]

    def update(self, n: float | None = 1) -> None:
        self._written += n or 0
        self._show()

    def update_transfer(self, count: int) -> None:
        self._received += count
        self._show()

    def set_transfer_postfix_str(self, text: str, refresh: bool = False) -> None:
        self.set_postfix_str(text, refresh)

    def _show(self) -> None:
        before, self._done = self._done, min(max(self._written, self._received), self._size)
        for watcher in WATCHERS if self._size >= SMALLEST_SHOWN_BYTES else ():
            watcher(self._done, self._size)
        super().update(self._done - before)


class Download:
    """The files of one commit. `afresh` replaces copies that turned out to be damaged."""

    def __init__(
        self, model: HubModel, *, afresh: bool = False, first: str = checkpoint.CONFIG
    ) -> None:
        self.model = model
        self._afresh = afresh
        self._revision = model.wanted_revision
        self._unreachable = _connection_failure(model)
        self.folder = self.file(first).parents[first.count("/")]
        # The snapshot's folder is named for its commit. Asking for that keeps the files together.
        self._revision = self.commit = self.folder.name
        _remove_abandoned(self.folder.parents[1])

    def settings(self) -> Path:
        if not self.optional_file(checkpoint.TOKENIZER):
            for name in checkpoint.SPLIT_TOKENIZER:
                self.optional_file(name)
        self.optional_file(checkpoint.GENERATION_CONFIG)
        if not self.model.entry:
            with suppress(ModelError):
                self.file(checkpoint.CARD)
        for name in checkpoint.LEGAL_TEXTS:
            with suppress(ModelError):
                self.file(name)
        return self.folder

    def weight_names(self) -> list[str]:
        is_sharded = (self.folder / checkpoint.WEIGHTS_INDEX).exists()
        is_whole = not is_sharded and self.size(checkpoint.WEIGHTS) is not None
        if not is_whole and not self.optional_file(checkpoint.WEIGHTS_INDEX):
            pickles = (name for name in checkpoint.PICKLED_WEIGHTS if self.size(name))
            raise _no_weights(self.model, pickles)
        return checkpoint.weight_names(self.folder)

    def checkpoint(self) -> Path:
        self.settings()
        for name in self.weight_names():
            self.file(name)
        return self.folder

    def missing_bytes(self, names: Iterable[str]) -> int:
        missing = (name for name in names if self._afresh or not (self.folder / name).exists())
        return sum(self.size(name) or 0 for name in missing)

    def large_files(self, names: Sequence[str]) -> list[Path]:
        """They are announced, and `models trim` may delete those that were not here before."""
        announce(self.model, self.missing_bytes(names))
        for name in names:
            is_new, path = not (self.folder / name).exists(), self.file(name)
            if is_new:
                note_download(self.model, path)
        return [self.folder / name for name in names]

    def size(self, name: str) -> int | None:
        """None where the model has no such file. 0 where the hub cannot say."""
        if (self.folder / name).exists():
            return (self.folder / name).stat().st_size
        return 0 if self._unreachable else _remote_size(self.model, name, self._revision)

    def file(self, name: str) -> Path:
        if path := self.optional_file(name):
            return path
        raise NoWeights(f"{self.model} has no {name}; choose a model in the transformers format")

    def optional_file(self, name: str) -> Path | None:
        """None where the model has no such file; an error where that cannot be known."""
        repository, revision = self.model.repository, self._revision
        known = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
        # That is known of one commit, and a branch may have moved on to one that has the file.
        is_settled = self._unreachable or COMMIT.fullmatch(revision or "")
        if known is huggingface_hub._CACHED_NO_EXIST and is_settled:
            return None
        try:
            return Path(
                huggingface_hub.hf_hub_download(
                    repository,
                    name,
                    revision=revision,
                    force_download=self._afresh,
                    local_files_only=self._unreachable is not None,
                    tqdm_class=_Progress,
                )
            )
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # Its HTTP client's errors come through unwrapped.
            kind = ModelError if is_refusal(error) else FailedTransfer
            problem = advice(self._unreachable or error, self.model)
            raise kind(f"cannot download {self.model}: {problem}") from error


def model_or_adapter(model: HubModel, *, afresh: bool) -> Download:
    """An adapter is known by its own settings, whether or not it comes with its base model's."""
    try:
        download = Download(model, afresh=afresh)
    except NoWeights:
        with suppress(NoWeights):
            download = Download(model, afresh=afresh, first=adapter.CONFIG)
            _ = download.optional_file(adapter.WEIGHTS) or download.file(adapter.PICKLED)
            return download
        raise
    names = (adapter.WEIGHTS, adapter.PICKLED)
    if (
        not model.entry
        and download.size(adapter.CONFIG)
        and any(map(download.optional_file, names))
    ):
        download.file(adapter.CONFIG)
    return download


def single_file(model: HubModel, name: str, *, afresh: bool) -> Path:
    with suppress(NoWeights):
        announce(model, _remote_size(model, name, model.wanted_revision) or 0)
        return Download(model, afresh=afresh, first=name).folder / name
    raise ModelError(f"{model} has no file {name}; check the name")


def cached_folder(model: HubModel) -> Path | None:
    """With whichever of its files have been fetched."""
    with suppress(Exception):
        return Path(
            huggingface_hub.snapshot_download(
                model.repository,
                revision=model.wanted_revision,
                local_files_only=True,
                allow_patterns=[],
            )
        )
    return None


def file_names(model: HubModel) -> list[str]:
    try:
        return huggingface_hub.list_repo_files(model.repository, revision=model.wanted_revision)
    except Exception as error:
        raise ModelError(f"cannot list the files of {model}: {advice(error, model)}") from error


def graph_files(model: HubModel, precision: str) -> list[str]:
    """A bundle, or one set of another exporter's graphs with whatever settings come with them."""
    names = file_names(model)
    if not (graphs := only_graphs(names)):
        deeper = {name.rpartition("/")[0] for name in names if name.endswith((".onnx", ".ort"))}
        if deeper:
            raise ModelError(
                f"{model} keeps its graphs in folders such as {min(deeper)}; "
                "download the one that you want, and pass that folder"
            )
        raise _no_weights(model, names)
    if {MANIFEST, "encoder.onnx"} <= {*names}:
        return [name for name in names if "/" not in name]
    chosen = tuple(choose_graphs(graphs, precision, model))
    # Their weights are in files such as NAME.onnx_data and NAME.onnx.data.
    others = [*checkpoint.SETTINGS, checkpoint.PIECES, checkpoint.CARD]
    others += () if checkpoint.TOKENIZER in names else checkpoint.SPLIT_TOKENIZER
    wanted = [name for name in names if name.startswith(chosen) or name in others]
    return sorted(wanted, key=lambda name: name.startswith(chosen))  # The small ones first.


def _no_weights(model: HubModel, names: Iterable[str]) -> NoWeights:
    if any(name in checkpoint.PICKLED_WEIGHTS for name in names):
        steps = checkpoint.how_to_convert(model.repository, "converted")
        return NoWeights(f"{steps}, and use -m converted --checkpoint {model}")
    return NoWeights(
        f"{model} has no safetensors weights; choose a model that has, "
        "or load it in transformers and pass the folder that save_pretrained writes"
    )


def _remote_size(model: HubModel, name: str, revision: str | None) -> int | None:
    try:
        url = huggingface_hub.hf_hub_url(model.repository, name, revision=revision)
        return huggingface_hub.get_hf_file_metadata(url).size or 0
    except Exception as error:
        return None if isinstance(error, errors.RemoteEntryNotFoundError) else 0


def _remove_abandoned(repository: Path) -> None:
    """What killed downloads left. The library cannot resume those that have a name of their own."""
    locks = repository.parent / ".locks" / repository.name
    for path in repository.glob("blobs/*.*.incomplete"):
        # A download that is still running holds this lock.
        with suppress(OSError), FileLock(locks / f"{path.name.split('.')[0]}.lock", timeout=0):
            path.unlink()


def _connection_failure(model: HubModel) -> Exception | None:
    """One try, because a download would go on retrying for half a minute before it gave up."""
    try:
        url = huggingface_hub.hf_hub_url(
            model.repository, checkpoint.CONFIG, revision=model.wanted_revision
        )
        huggingface_hub.get_hf_file_metadata(url)
    except (errors.HfHubHTTPError, errors.HFValidationError):
        return None
    except Exception as error:
        return error
    return None
