"""Remembers the large files that we put in the hub's cache, since other programs share it."""

import os
from contextlib import suppress
from pathlib import Path

from asr_runtime.store.cache import model_folder
from asr_runtime.store.names import HubModel


def note_download(model: HubModel, path: Path) -> None:
    with suppress(OSError):  # The file then counts as another program's, and stays.
        _ledger(model).parent.mkdir(parents=True, exist_ok=True)
        with _ledger(model).open("ab") as ledger:
            ledger.write(_line(path) + b"\n")


def has_downloads(model: HubModel) -> bool:
    return _ledger(model).exists()


def delete_downloads(model: HubModel) -> int:
    """Returns the bytes that were freed."""
    from huggingface_hub import CacheNotFound, scan_cache_dir

    with suppress(FileNotFoundError, CacheNotFound):
        noted, cache = {*_ledger(model).read_bytes().splitlines()}, scan_cache_dir()
        files = (file for each in cache.repos for commit in each.revisions for file in commit.files)
        deletion = cache.delete_files(*(file for file in files if _line(file.file_path) in noted))
        deletion.execute()
        return deletion.expected_freed_size
    return 0


def _line(path: Path) -> bytes:
    """With its date, since another program may fetch it again once it has been deleted."""
    return b"%d %s" % (path.lstat().st_mtime_ns, os.fsencode(path.parent.resolve() / path.name))


def _ledger(model: HubModel) -> Path:
    return model_folder(model.name, str(model)) / ".downloads"
