"""The disposable cache of built graphs. Whatever is missing, stale or damaged is built again."""

import hashlib
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from asr_runtime.errors import ModelError, reason
from asr_runtime.store import checksums
from asr_runtime.support.atomic import rename

RECIPE = 6  # Raise it whenever the graphs that are written change, or what a kernel expects.
MANIFEST = "manifest.json"
RECEIPT = "receipt.json"
CHECKED = ".checked"  # The state of its files when they were last read whole.
SOURCE_FILE = "source.txt"  # Names the model that an entry was built from.


def cache_folder() -> Path:
    chosen = os.environ.get("ASR_RUNTIME_CACHE")
    if chosen:
        return Path(chosen).expanduser().resolve()
    return platformdirs.user_cache_path("asr-runtime", appauthor=False)


class CacheEntry:
    """A folder that appears whole or not at all, with a receipt of what it should hold."""

    def __init__(
        self,
        folder: Path,
        fingerprint: str = "",
        *,
        is_built: bool = True,
        revision: str | None = None,
    ) -> None:
        """It is stale once the `fingerprint` of its source changes, or at another `revision`."""
        self.folder, self._revision = folder, revision
        self._origin = f"{RECIPE} {fingerprint}" if is_built else fingerprint

    def is_intact(self, *, thoroughly: bool = False) -> bool:
        try:
            receipt = json.loads((self.folder / RECEIPT).read_bytes())
            manifest = json.loads((self.folder / MANIFEST).read_bytes()) if self._revision else {}
            if receipt["origin"] != self._origin or manifest.get("revision") != self._revision:
                return False
            return not checksums.changed_file(
                self.folder, receipt["files"], self.folder / CHECKED, thoroughly=thoroughly
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return False

    def ensure(self, build: Callable[[Path], None]) -> Path:
        if not self.is_intact():
            with self._locked():
                if not self.is_intact():  # Another process may have built it while we waited.
                    self._replace(build)
        return self.folder

    def discredit(self) -> bool:
        """Reads every file. If any has changed, the next `ensure` replaces them all."""
        if self.is_intact(thoroughly=True):
            return False
        with self._locked():
            _delete(self.folder / RECEIPT)
        return True

    def remove(self) -> None:
        with self._locked():
            _delete(self._staging)
            _delete(self.folder)

    @property
    def _staging(self) -> Path:
        return self.folder.with_name(f".{self.folder.name}.building")

    def _replace(self, build: Callable[[Path], None]) -> None:
        _delete(self._staging)  # What a killed build left.
        self._staging.mkdir()
        try:
            build(self._staging)
            files = checksums.record(self._staging.iterdir())
            receipt = json.dumps({"origin": self._origin, "files": files})
            (self._staging / RECEIPT).write_text(receipt, "utf-8")
            _delete(self.folder)
            rename(self._staging, self.folder)
            (self.folder / CHECKED).write_bytes(checksums.stamp_of(self.folder, files))
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock  # The system releases its lock when a process dies.

        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder.with_name(f".{self.folder.name}.lock")):
                yield
        except OSError as error:
            raise UnwritableCache(
                f"cannot write to the cache in {cache_folder()}: {reason(error)}; "
                "make room there, or set ASR_RUNTIME_CACHE to another folder"
            ) from error


class UnwritableCache(ModelError):
    pass


def model_folder(label: str, identity: str) -> Path:
    """Where all builds of one model lie."""
    readable = re.sub(r"[^A-Za-z0-9.@-]+", "-", label)[-40:].strip(".-")
    return cache_folder() / "models" / f"{readable}-{_digest(identity)}"


def memo_for(bundle: Path) -> Path:
    """Where to note that a user's bundle has been read whole. Nothing is written into it."""
    return cache_folder() / "checked" / _digest(str(bundle))


def built_models() -> dict[str, list[Path]]:
    """The cache's bundles, by the model that each was built from."""
    found = defaultdict(list)
    for folder in sorted(cache_folder().glob("models/*/[!.]*")):
        with suppress(OSError, ValueError):
            found[os.fsdecode((folder / SOURCE_FILE).read_bytes())].append(folder)
    return found


def _digest(identity: str) -> str:
    return hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
