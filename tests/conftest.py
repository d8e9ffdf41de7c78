import os
from functools import cache, lru_cache
from pathlib import Path

import packed_graphs
import pytest
import soundfile
from support import SAMPLE, Speech, moonshine_folder, needed, optimum_folder, whisper_checkpoint

from asr_runtime import Recognizer
from asr_runtime.model import ModelChoice
from asr_runtime.store.builds import cached_bundle
from asr_runtime.store.names import resolve


def pytest_configure():
    """Each process of a parallel run keeps to its own cores, where spinning threads do no harm."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: count] or cores)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    root = tmp_path_factory.getbasetemp()
    is_shared = "PYTEST_XDIST_WORKER" in os.environ
    os.environ["ASR_RUNTIME_CACHE"] = str((root.parent if is_shared else root) / "cache")


@pytest.fixture(scope="session")
def speech():
    folder = os.environ.get("ASR_RUNTIME_TEST_SPEECH")
    needed(folder, "ASR_RUNTIME_TEST_SPEECH is not set")
    return Speech(Path(folder))


@pytest.fixture(scope="session")
def sample():
    samples = soundfile.read(SAMPLE, dtype="float32")[0]
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def base():
    return Recognizer()


@pytest.fixture(scope="session")
def tiny():
    return Recognizer("whisper-tiny")


@pytest.fixture(scope="session")
def moonshine():
    return Recognizer(moonshine_folder("checkpoint"))


@pytest.fixture(params=["base", "moonshine"])
def recognizer(request):
    """One of each family."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def graphs(tmp_path_factory):
    """The arguments that load a model through one adapter."""

    @cache
    def packed():
        return packed_graphs.write(whisper_checkpoint("tiny"), tmp_path_factory.mktemp("packed"))

    def arguments(name, adapter, precision="float32"):
        source = moonshine_folder("checkpoint") if name == "moonshine" else resolve(name)
        if adapter == "growing":
            return {"model": moonshine_folder("growing"), "checkpoint": source}
        if adapter == "packed":
            return {"model": packed(), "checkpoint": name}
        if adapter == "official":
            return {"model": moonshine_folder("official")}
        if adapter in ("split", "merged"):
            return {"model": optimum_folder(f"{name}-{adapter}")}
        return {"model": cached_bundle(source, adapter, precision).folder}

    return arguments


@pytest.fixture(scope="module")
def load(graphs):
    return lru_cache(4)(lambda *which: ModelChoice.parse(**graphs(*which)).load())
