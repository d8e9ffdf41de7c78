"""Refuses a model that this machine has no room for, before anything large is fetched or built."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asr_runtime.errors import ModelError
from asr_runtime.sessions.limits import memory_bytes

BYTES_PER_WEIGHT = {"int8": 1.1, "float16": 2, "mixed": 2, "float32": 4}
# Beside the weights: the program, and the scratch memory of a long span.
WORKING_BYTES = 400e6
NOTABLE_BYTES = 20e6

log = logging.getLogger(__name__)


def graph_bytes(checkpoint_bytes: int, config: Mapping[str, Any], precision: str) -> float:
    stored = 2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4
    return checkpoint_bytes / stored * BYTES_PER_WEIGHT[precision]


def require_memory(name: str, graphs: float) -> None:
    if (needed := graphs + WORKING_BYTES) > (present := memory_bytes()):
        raise ModelError(
            f"{name} needs about {_shown(needed)} of memory, and this machine has "
            f"{_shown(present)}; choose a smaller model or precision"
        )


def require_room_for(name: str, parameters: int, precision: str) -> None:
    """`parameters` counts those of the models that it must share the memory with, too."""
    require_memory(name, parameters * BYTES_PER_WEIGHT.get(precision, BYTES_PER_WEIGHT["int8"]))


def require_disk(name: str, needs: Mapping[Path, float]) -> None:
    """`needs` has the bytes that will be written in each folder. They may share a disk."""
    for folder in needs:
        needed = sum(n for other, n in needs.items() if other.stat().st_dev == folder.stat().st_dev)
        if needed > (free := shutil.disk_usage(folder).free):
            raise ModelError(
                f"{name} needs {_shown(needed)} on the disk of {folder}, which has {_shown(free)} "
                "free; make room, or move the downloads with HF_HOME and the built models with "
                "ASR_RUNTIME_CACHE"
            )


def announce(name: str, download: int, purpose: str) -> None:
    """Python shows no message below a warning unless it is asked to, and this one should show."""
    if download >= NOTABLE_BYTES:
        level = logging.INFO if log.isEnabledFor(logging.INFO) else logging.WARNING
        log.log(level, "Downloading %s for %s", _shown(download), f"{name} {purpose}".strip())


def _shown(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
