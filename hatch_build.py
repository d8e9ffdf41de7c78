"""Compiles the kernels into the wheel, with the C compiler in PyPI's ziglang.

`python hatch_build.py` compiles them in place, as an editable install does.
"""

import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path("asr_runtime", "engine", "kernels")
SOURCES = Path(__file__).resolve().parent / PACKAGE


class System(NamedTuple):
    target: str  # As Zig names it.
    suffix: str
    flags: Sequence[str] = ()


# By the wheel's tag, which ASR_RUNTIME_WHEEL names when a wheel is built for another system.
# Zig would compile a C library to link with, and the one for Windows takes minutes.
SYSTEMS = {
    "manylinux_2_17_x86_64": System("x86_64-linux-none", ".so", ["-nostdlib", "-fPIC"]),
    "win_amd64": System("x86_64-windows-gnu", ".dll", ["-nostdlib", "imports.lib"]),
    "macosx_13_0_x86_64": System("x86_64-macos.13.0", ".dylib"),
}
AVX2 = "x86_64+avx2+fma"
INSTRUCTION_SETS = {
    "avx2": AVX2,
    "avx_vnni": f"{AVX2}+avxvnni",
    "avx512_vnni": f"{AVX2}+avx512f+avx512bw+avx512dq+avx512vl+avx512vnni",
}
# Vectors are only passed to functions that are inlined, so their calling convention is no matter.
FLAGS = (
    "-std=gnu23",
    "-O2",
    "-ffreestanding",
    "-fno-math-errno",
    "-fvisibility=hidden",
    "-Wno-psabi",
)
STRICT = ("-Wall", "-Wextra", "-Wshadow", "-Werror")


def own_tag() -> str | None:
    """Of this Python, which may be emulated on a processor of another kind."""
    built_for = sysconfig.get_platform()
    if built_for.startswith("macosx") and platform.machine() == "x86_64":
        return "macosx_13_0_x86_64"
    if built_for == "linux-x86_64" and platform.libc_ver()[0] == "glibc":
        return "manylinux_2_17_x86_64"
    return "win_amd64" if built_for == "win-amd64" else None


def compile_kernels(
    tag: str, folder: Path, flags: Sequence[str] = ("-s",), only: Iterable[str] = INSTRUCTION_SETS
) -> list[Path]:
    """The whole library, once for each instruction set."""
    system, sources = SYSTEMS[tag], sorted(SOURCES.glob("*.c"))
    settings = ["-shared", "-target", system.target, *FLAGS, *STRICT, *system.flags, *flags]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), scratch)

        def zig(*arguments: str | Path) -> None:
            command = [sys.executable, "-m", "ziglang", *arguments]
            subprocess.run(command, cwd=scratch, env={**os.environ, **caches}, check=True)

        def compile_for(name: str) -> Path:
            made = Path(scratch, name + system.suffix)
            zig("cc", f"-mcpu={INSTRUCTION_SETS[name]}", *sources, *settings, "-o", made)
            # A new file, since a running program may have mapped the old one.
            (library := folder / made.name).unlink(missing_ok=True)
            library.write_bytes(made.read_bytes())
            return library

        if system.suffix == ".dll":
            zig("dlltool", "-m", "i386:x86-64", "-d", SOURCES / "windows.def", "-l", "imports.lib")
        with ThreadPoolExecutor() as threads:
            return list(threads.map(compile_for, only))


class KernelsHook(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters vary with the version.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._built = tempfile.TemporaryDirectory()
        asked = os.environ.get("ASR_RUNTIME_WHEEL")
        if not (tag := asked or own_tag()):
            return
        if tag not in SYSTEMS:
            raise SystemExit(f"ASR_RUNTIME_WHEEL must be one of {', '.join(SYSTEMS)}")
        is_editable = version == "editable"
        try:
            libraries = compile_kernels(tag, SOURCES if is_editable else Path(self._built.name))
        except (OSError, subprocess.CalledProcessError):
            if asked:
                raise
            self.app.display_warning("The kernels did not compile, so onnxruntime's will run.")
            return
        if not is_editable:
            build_data["force_include"] |= {
                str(f): (PACKAGE / f.name).as_posix() for f in libraries
            }
            build_data.update(tag=f"py3-none-{tag}", pure_python=False)

    def finalize(self, *_: Any) -> None:
        self._built.cleanup()


if __name__ == "__main__":
    compile_kernels(own_tag() or sys.exit("The kernels are only for x86-64."), SOURCES, ["-g"])
