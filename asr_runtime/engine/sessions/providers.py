"""Which devices and targets this onnxruntime can run. The CPU never stands in for another."""

import logging
import platform
import sys
from collections.abc import Mapping
from functools import cache

import numpy as np

from asr_runtime.engine.kernels.library import NoKernels, chosen_library
from asr_runtime.engine.sessions.devices import (
    DEVICES,
    TARGET_PRECISIONS,
    Placement,
    how_to_install,
    installed_builds,
)
from asr_runtime.engine.sessions.session import has_provider, small_graph
from asr_runtime.errors import ModelError, OptionError

PROBE_RESULT = 3.0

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


def has_cuda(options: Mapping[str, str]) -> bool:
    """Whether `auto` should try it. Other accelerators are not known to beat int8 on the CPU."""
    if DEVICES["cuda"].package not in installed_builds():
        return False
    try:
        require_device("cuda")
        copier = small_graph("copy", Placement(1, "cuda", options))
        copier.run({"source": np.zeros(1, np.uint8)})
    except ModelError as error:
        log.warning("running on the CPU: %s", error)
        return False
    return True


def choose_variant(device: str, precision: str, *, kernels: bool = True) -> tuple[str, str]:
    precision = DEVICES[device].precision if precision == "auto" else precision
    for target in DEVICES[device].targets:
        if target == "kernels" and not kernels:
            continue
        is_slow = (target, precision) == ("cpu", "int8") and not has_block_kernels()
        if not is_slow and can_run(device, target, precision):
            return target, precision
    raise OptionError(f"{precision} is for the CPU; on '{device}' leave precision as auto")


def can_run(device: str, target: str, precision: str) -> bool:
    if target not in DEVICES[device].targets or precision not in TARGET_PRECISIONS[target]:
        return False
    if target == "kernels":
        return not why_no_kernels()
    if device == "cpu":
        return target != "cpu" or runs_cpu_target()
    # Their int8 products would go back to the CPU, and CUDA's GroupQueryAttention has no float32.
    return precision != "int8" and (target, precision) != ("cuda", "float32")


def has_block_kernels() -> bool:
    """Without AVX2 or Arm's dot products, MatMulNBits unpacks all its weights at each step."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    # Every Arm processor that macOS and Windows 11 run on has them.
    is_recent_arm = platform.machine().lower() == "arm64" and sys.platform in ("darwin", "win32")
    return is_recent_arm or bool(features.get("AVX2") or features.get("ASIMDDP"))


@cache
def runs_cpu_target() -> bool:
    """Tried rather than read from the version: builds differ in the operators that they have."""
    try:
        (result,) = small_graph("probe").run({"level": np.ones(1, np.float32)})
    except ModelError:
        return False
    return bool(np.allclose(result, PROBE_RESULT, atol=0.1))


@cache
def why_no_kernels() -> str | None:
    """They are tried once too, since a system or a build of onnxruntime may refuse a library."""
    try:
        chosen_library()
        (result,) = small_graph("kernel-probe").run({"level": np.ones(1, np.float32)})
    except (NoKernels, ModelError) as error:
        return str(error)
    return None if np.allclose(result, PROBE_RESULT, atol=0.1) else "they give wrong results here"
