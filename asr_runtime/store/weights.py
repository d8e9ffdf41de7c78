"""Reads a checkpoint's tensors one at a time, whatever their shards and float type."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from asr_runtime.errors import DamagedFile, ModelError, reason
from asr_runtime.support.tensors import Array, Floats


class Weights:
    def __init__(self, files: Iterable[Path]) -> None:
        import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, and is slow to import)

        self._homes: dict[str, tuple[Path, str]] = {}
        for path in files:
            try:
                with safe_open(path, framework="numpy") as file:
                    stored_names = file.keys()
            except (SafetensorError, OSError) as error:
                raise DamagedFile.at(path, reason(error)) from error
            # Checkpoints saved without their output layer lack the prefix.
            self._homes |= {name.removeprefix("model."): (path, name) for name in stored_names}

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __contains__(self, name: str) -> bool:
        return name in self._homes

    def __getitem__(self, name: str) -> Floats:
        if name not in self._homes:
            raise ModelError(
                f"the checkpoint has no tensor '{name}': its weights do not fit its config.json"
            )
        path, stored_name = self._homes[name]
        tensor: Floats = np.require(self._read(path, stored_name), np.float32, "W")
        if not np.isfinite(tensor).all():  # Rounding to integers would hide it.
            raise DamagedFile.at(path, f"'{name}' has values that are not finite")
        return tensor

    def fingerprint(self) -> str:
        """Of the first row of every matrix, which any training changes."""
        digest = hashlib.sha256()
        for path, homes in groupby(sorted(self._homes.values()), itemgetter(0)):
            with safe_open(path, framework="numpy") as file:
                for tensor in (file.get_slice(name) for _, name in homes):
                    if len(tensor.get_shape()) > 1:
                        digest.update(tensor[:1].tobytes())
        return digest.hexdigest()[:16]

    def get(self, name: str) -> Floats | None:
        return self[name] if name in self._homes else None

    def _read(self, path: Path, stored_name: str) -> Array:
        """Opened anew for each tensor, so that the pages already read leave memory."""
        with safe_open(path, framework="numpy") as file:
            tensor: Array = file.get_tensor(stored_name)
        return tensor
