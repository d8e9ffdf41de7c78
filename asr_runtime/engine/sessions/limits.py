"""How many threads and how much memory this process can really have."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# One span's matrices are too small to keep more threads busy.
MOST_THREADS = 8


def default_threads(root: Path = Path("/")) -> int:
    """The processors allowed by affinity and by container quotas, which onnxruntime ignores."""
    affinity = getattr(os, "sched_getaffinity", None)
    processors = len(affinity(0)) if affinity else os.cpu_count() or 1
    limits = _limits(root, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    quotas = (max(1, quota // period) for quota, period in limits)
    return min(processors, MOST_THREADS, *quotas)


def memory_bytes(root: Path = Path("/")) -> int:
    """The machine's, or its container's. What others use now may be freed or swapped out."""
    import psutil

    limits = _limits(root, "memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min([int(psutil.virtual_memory().total), *(limit for (limit,) in limits)])


def _limits(root: Path, controller: str, v2: list[str], v1: list[str]) -> Iterator[list[int]]:
    """The numbers in those files, for this process's control groups and all above them."""
    try:
        memberships = (root / "proc/self/cgroup").read_text("utf-8").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount, files = (f"sys/fs/cgroup/{controller}", v1) if controllers else ("sys/fs/cgroup", v2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            # No limit is spelt "max" or -1, or the files are absent.
            with suppress(OSError, ValueError):
                text = " ".join((root / mount / folder / file).read_text("utf-8") for file in files)
                if (numbers := [*map(int, text.split())]) and numbers[0] > 0:
                    yield numbers
