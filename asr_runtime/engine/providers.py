"""Finds out whether a device is really there. A missing one is never replaced by the CPU."""

import logging
import sys

import numpy as np

from asr_runtime.engine.devices import DEVICES, Placement, how_to_install, installed_builds
from asr_runtime.engine.runtime import has_provider
from asr_runtime.errors import ModelError
from asr_runtime.store.cache import small_graph

log = logging.getLogger(__name__)


def require_device(name: str) -> None:
    if name == "cpu":
        return
    package = DEVICES[name].package
    if has_provider(name):
        if len(installed_builds()) > 1:
            log.warning(how_to_install(package))
        return
    system = {"coreml": ("darwin", "macOS"), "directml": ("win32", "Windows")}.get(name)
    advice = how_to_install(package)
    if system and sys.platform != system[0]:
        advice = f"it needs {package} on {system[1]}"
    raise ModelError(f"the device '{name}' is missing from this onnxruntime; {advice}")


def has_cuda() -> bool:
    """Whether `auto` should try it. Other accelerators are not known to beat int8 on the CPU."""
    if DEVICES["cuda"].package not in installed_builds():
        return False
    try:
        require_device("cuda")
        copier = small_graph("copy", build_copy_graph, Placement(1, "cuda"))
        copier.run({"source": np.zeros(1, np.uint8)})
    except ModelError as error:
        log.warning("running on the CPU: %s", error)
        return False
    return True


def build_copy_graph() -> bytes:
    from asr_runtime.export.cuda import copy_graph

    return copy_graph()
