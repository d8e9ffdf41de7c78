"""How many threads this process can really run at once."""

import math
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
    quotas = (max(1, math.floor(quota)) for quota in _quotas(root))
    return min(processors, MOST_THREADS, *quotas)


def _quotas(root: Path) -> Iterator[float]:
    """The CPU limits, in processors, of this process's control groups and all above them."""
    try:
        memberships = (root / "proc/self/cgroup").read_text("utf-8").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:  # cgroup v2
            mount, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            # No limit is spelt "max" or -1, or the files are absent.
            with suppress(OSError, ValueError):
                text = " ".join((root / mount / folder / file).read_text("utf-8") for file in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield quota / period
