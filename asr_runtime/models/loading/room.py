"""Refuses a model that this machine has no room for, before anything large is fetched or built."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from asr_runtime.engine.sessions.limits import memory_bytes
from asr_runtime.errors import ModelError
from asr_runtime.store.progress import shown

BYTES_PER_WEIGHT = {"int8": 1.1, "float16": 2, "mixed": 2, "float32": 4}
# Beside the weights: the program, and the scratch memory of a long span.
WORKING_BYTES = 400e6


class NoRoom(ModelError):
    pass


def graph_bytes(parameters: float, precision: str) -> float:
    return parameters * BYTES_PER_WEIGHT.get(precision, BYTES_PER_WEIGHT["int8"])


def require_memory(name: str, graphs: float) -> None:
    if (needed := graphs + WORKING_BYTES) > (present := memory_bytes()):
        raise NoRoom(
            f"{name} needs about {shown(needed)} of memory, and this machine has "
            f"{shown(present)}; choose a smaller model or precision"
        )


def require_disk(name: str, needs: Mapping[Path, float]) -> None:
    """`needs` has the bytes that will be written in each folder. They may share a disk."""
    for folder in needs:
        needed = sum(n for other, n in needs.items() if other.stat().st_dev == folder.stat().st_dev)
        if needed > (free := shutil.disk_usage(folder).free):
            raise NoRoom(
                f"{name} needs {shown(needed)} on the disk of {folder}, which has {shown(free)} "
                "free; make room, or move the downloads with HF_HOME and the built models with "
                "ASR_RUNTIME_CACHE"
            )
