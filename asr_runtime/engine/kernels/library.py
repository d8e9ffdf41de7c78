"""Finds the compiled library that suits this processor. There is one for each instruction set."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

from asr_runtime.errors import OptionError, reason

SETTING = "ASR_RUNTIME_KERNELS"
INSTRUCTION_SETS = ("avx512_vnni", "avx_vnni", "avx2")  # The quickest first.
FOLDER = Path(__file__).parent
SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


class NoKernels(Exception):
    """It says why they cannot run."""


@cache
def chosen_library() -> Path:
    wanted = os.environ.get(SETTING, "").strip().lower().replace("-", "_")
    if wanted not in ("", "off", *INSTRUCTION_SETS):
        choices = ", ".join(INSTRUCTION_SETS)
        raise OptionError(f"{SETTING} must be {choices} or off, not {wanted!r:.40}")
    if wanted == "off":
        raise NoKernels(f"{SETTING} is off")
    present = instruction_sets()
    if wanted and wanted not in present:
        raise OptionError(f"{SETTING} is {wanted}, but this processor has {', '.join(present)}")
    _loaded(chosen := wanted or present[0])
    return library_for(chosen)


def library_for(instruction_set: str) -> Path:
    return FOLDER / f"{instruction_set}{SUFFIX}"


def instruction_sets() -> list[str]:
    """Those that this processor has, the quickest first."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    if not (features.get("AVX2") and features.get("FMA3")):
        raise NoKernels("they need an x86 processor with AVX2")
    library = _loaded("avx2")
    return [name for name in INSTRUCTION_SETS if name == "avx2" or library[f"has_{name}"]()]


def _loaded(instruction_set: str) -> ctypes.CDLL:
    if not (path := library_for(instruction_set)).exists():
        raise NoKernels("they were not compiled when asr-runtime was installed")
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise NoKernels(f"they cannot be loaded: {reason(error)}") from error
