"""How many threads a model gets, and which target suits each device."""

import platform
import subprocess
import sys

import psutil
import pytest
from helpers.kernels import IS_X86
from helpers.needs import HAS_CPU_TARGET

from asr_runtime import AsrError
from asr_runtime.engine.sessions.limits import default_threads, memory_bytes
from asr_runtime.engine.sessions.providers import choose_variant


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 6),
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (
            "4:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
    ],
)
def test_threads_follow_affinity_and_quotas(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert default_threads(tmp_path) == expected


def test_each_device_gets_the_target_that_suits_it():
    plain = ("cpu" if HAS_CPU_TARGET else "portable", "int8")
    assert choose_variant("cpu", "auto") == (("kernels", "int8") if IS_X86 else plain)
    assert choose_variant("cpu", "auto", kernels=False) == plain
    assert choose_variant("cpu", "mixed") == ("portable", "mixed")
    assert choose_variant("cuda", "auto") == ("cuda", "float16")
    assert choose_variant("cuda", "float32") == ("portable", "float32")
    assert (
        choose_variant("coreml", "auto")
        == choose_variant("directml", "auto")
        == ("static", "float16")
    )
    with pytest.raises(AsrError, match="int8 is for the CPU"):
        choose_variant("cuda", "int8")


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/a", "a/memory.max"), ("5:memory:/a", "memory/memory.limit_in_bytes")],
)
def test_memory_follows_a_containers_limit(tmp_path, membership, file):
    for name, text in {"proc/self/cgroup": membership, f"sys/fs/cgroup/{file}": "500000"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory_bytes(tmp_path) == 500_000
    (tmp_path / name).write_text("max\n")
    assert memory_bytes(tmp_path) == psutil.virtual_memory().total


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="other allocators have no such setting"
)
@pytest.mark.parametrize("is_set", [False, True])
def test_an_array_is_mapped_by_itself_even_after_a_larger_one_was_freed(is_set):
    program = f"""
import numpy as np
from asr_runtime.engine.sessions.pool import keep_arrays_off_the_heap
if {is_set}: keep_arrays_off_the_heap()
np.empty(2**24, "u1")
print(np.empty(2**23, "u1").ctypes.data % 4096 == 16 == np.empty(2**22, "u1").ctypes.data % 4096)
"""  # A mapped block begins just after its header, at the start of a page.
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{is_set}\n"
