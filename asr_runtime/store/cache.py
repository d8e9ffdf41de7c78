"""The disposable cache of built graphs. Whatever is missing, stale or damaged is built again."""

import hashlib
import json
import os
import re
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from asr_runtime.errors import ModelError, reason

RECIPE = 5  # Raise it whenever the graphs that are written change.
RECEIPT = "receipt.json"
SOURCE_FILE = "source.txt"  # Names the model that an entry was built from.


def cache_folder() -> Path:
    chosen = os.environ.get("ASR_RUNTIME_CACHE")
    if chosen:
        return Path(chosen).expanduser().resolve()
    return platformdirs.user_cache_path("asr-runtime", appauthor=False)


class CacheEntry:
    """A folder that appears whole or not at all, with a receipt of what it should hold."""

    def __init__(self, folder: Path, fingerprint: str = "", *, is_built: bool = True) -> None:
        """A changed `fingerprint`, which describes what it is built from, makes it stale."""
        self.folder = folder
        self._origin = f"{RECIPE} {fingerprint}" if is_built else fingerprint

    def is_intact(self, *, thoroughly: bool = False) -> bool:
        try:
            receipt = json.loads((self.folder / RECEIPT).read_bytes())
            files = receipt["files"].items()
            return receipt["origin"] == self._origin and all(
                _unchanged(self.folder / name, noted, thoroughly) for name, noted in files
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
            files = {
                path.name: [path.stat().st_size, path.stat().st_mtime_ns, _checksum(path)]
                for path in self._staging.iterdir()
            }
            receipt = json.dumps({"origin": self._origin, "files": files})
            (self._staging / RECEIPT).write_text(receipt, "utf-8")
            _delete(self.folder)
            self._staging.rename(self.folder)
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
    digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]
    return cache_folder() / "models" / f"{readable}-{digest}"


def built_models() -> dict[str, list[Path]]:
    """The cache's bundles, by the model that each was built from."""
    found = defaultdict(list)
    for folder in sorted(cache_folder().glob("models/*/[!.]*")):
        with suppress(OSError, ValueError):
            found[os.fsdecode((folder / SOURCE_FILE).read_bytes())].append(folder)
    return found


def _unchanged(path: Path, noted: list[int], thoroughly: bool) -> bool:
    """Reading every weight at every start would be slow, so an untouched file is trusted."""
    (size, modified, checksum), status = noted, path.stat()
    return status.st_size == size and (
        (status.st_mtime_ns == modified and not thoroughly) or _checksum(path) == checksum
    )


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while data := file.read(1 << 20):
            checksum = zlib.crc32(data, checksum)
    return checksum


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
