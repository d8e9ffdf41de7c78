import os
from functools import cache
from pathlib import Path

import pytest
import soundfile
from support import SAMPLE, Speech, moonshine_folder, needed

from asr_runtime import Recognizer
from asr_runtime.model import ModelChoice
from asr_runtime.store.builds import cached_bundle
from asr_runtime.store.names import resolve


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["ASR_RUNTIME_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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
def graphs():
    """The arguments that load a model through one adapter."""

    def arguments(name, adapter, precision="float32"):
        source = moonshine_folder("checkpoint") if name == "moonshine" else resolve(name)
        if adapter == "growing":
            return {"model": moonshine_folder("growing"), "checkpoint": source}
        return {"model": cached_bundle(source, adapter, precision).folder}

    return arguments


@pytest.fixture(scope="module")
def load(graphs):
    return cache(lambda *which: ModelChoice.parse(**graphs(*which)).load())
