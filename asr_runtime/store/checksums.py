"""Tells whether large files are still as they were written, mostly without reading them."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeAlias

Checksums: TypeAlias = Mapping[str, Mapping[str, int]]  # By file name.

PIECES, PIECE_BYTES = 16, 4096  # Of each file, read at every start.
BLOCK_BYTES = 2**20


def record(paths: Iterable[Path]) -> Checksums:
    return {path.name: _checksums(path, *_state(path)) for path in sorted(paths)}


@lru_cache  # A new build's files are recorded in its manifest, and again in the cache's receipt.
def _checksums(path: Path, size: int, *_as_of: int) -> Mapping[str, int]:
    return {"bytes": size, "crc32": _crc(_blocks(path)), "pieces_crc32": _crc(_pieces(path))}


def changed_file(
    folder: Path, recorded: Checksums, memo: Path, *, thoroughly: bool = False
) -> Path | None:
    """The first that is missing or differs.

    Files are read whole once, and again after any write to them; `memo` notes their state then.
    The pieces find the damage that leaves no trace in that state, as a power cut's does.
    """
    for name, noted in recorded.items():
        try:
            size = (path := folder / name).stat().st_size
            if size != noted["bytes"] or _crc(_pieces(path)) != noted["pieces_crc32"]:
                return path
        except OSError:
            return path
    stamp = stamp_of(folder, recorded)
    with suppress(OSError):
        if not thoroughly and memo.read_bytes() == stamp:
            return None
    for name, noted in recorded.items():
        if _crc(_blocks(folder / name)) != noted["crc32"]:
            return folder / name
    with suppress(OSError):  # Without it, the next start reads them again.
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_bytes(stamp)
    return None


def stamp_of(folder: Path, recorded: Checksums) -> bytes:
    """What a memo holds for as long as nothing has written to the files."""
    return json.dumps([recorded, *(_state(folder / name) for name in recorded)]).encode()


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _crc(parts: Iterable[bytes]) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, BLOCK_BYTES), b"")


def _pieces(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb", buffering=0) as file:
        for place in range(0, size, max(size // PIECES, PIECE_BYTES)):
            file.seek(place)
            yield file.read(PIECE_BYTES)
