import gc
import os
from functools import cache, lru_cache
from pathlib import Path

import pytest
import soundfile
from helpers.audio import SAMPLE
from helpers.models import whisper_checkpoint
from helpers.needs import granite, moonshine_folder, needed, parakeet
from helpers.speech import Speech

from asr_runtime import Recognizer
from asr_runtime.models.loading.builds import cached_bundle
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.store.names import resolve


def pytest_configure():
    """Each process of a parallel run keeps to its own cores, where spinning threads do no harm."""
    # For the workers. They load numpy before this, so its threads would roam over every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: count] or cores)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    root = tmp_path_factory.getbasetemp()
    is_shared = "PYTEST_XDIST_WORKER" in os.environ
    os.environ["ASR_RUNTIME_CACHE"] = str((root.parent if is_shared else root) / "cache")


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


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
    return Recognizer("whisper-base")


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
    """The arguments that load a model in one graph contract: a target, or another exporter's."""

    @cache
    def checkpoint(name):
        if name == "random-moonshine":
            from helpers import random_models  # torch is slow to import.

            random_models.moonshine(folder := tmp_path_factory.mktemp(name), hidden_size=104)
            return folder
        if name == "random-moonshine-streaming":
            from helpers import random_models

            random_models.moonshine_streaming(folder := tmp_path_factory.mktemp(name))
            return folder
        if name in ("random-tdt", "random-rnnt", "random-ctc"):
            from helpers import random_models

            random_models.parakeet(folder := tmp_path_factory.mktemp(name), name.split("-")[1])
            return folder
        if name == "random-granite":
            from helpers import random_models

            random_models.granite(folder := tmp_path_factory.mktemp(name))
            return folder
        if name == "granite":
            return resolve(granite())
        if name == "moonshine":
            return moonshine_folder("checkpoint")
        return resolve(parakeet() if name == "parakeet" else name)

    @cache
    def packed():
        from helpers import packed_graphs

        return packed_graphs.write(whisper_checkpoint("tiny"), tmp_path_factory.mktemp("packed"))

    def arguments(name, contract, precision="float32"):
        source = checkpoint(name)
        if contract == "growing":
            return {"model": moonshine_folder("growing"), "checkpoint": source}
        if contract == "packed":
            return {"model": packed(), "checkpoint": name}
        if contract == "nemo":
            from helpers import nemo_graphs

            return {"model": nemo_graphs.write(source, tmp_path_factory.mktemp("nemo"))}
        if contract == "checkpoint":
            return {"model": source}
        if contract == "official":
            return {"model": moonshine_folder("official")}
        if contract in ("split", "merged"):
            from helpers import optimum_exports

            source = getattr(source, "repository", source)
            return {"model": optimum_exports.folder(name, source, contract)}
        return {"model": cached_bundle(source, contract, precision).folder}

    return arguments


@pytest.fixture(scope="module")
def load(graphs):
    """A SpeechModel, from the same arguments as `graphs` takes."""
    return lru_cache(4)(lambda *which: ModelChoice(**graphs(*which)).load())
