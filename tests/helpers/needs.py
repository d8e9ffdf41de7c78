"""What a test may need and a machine may lack."""

import os
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits or a terminal")
# From its version, so that the product's own probe is put to the test.
HAS_CPU_TARGET = tuple(map(int, version("onnxruntime").split(".")[:2])) >= (1, 30)


def needed(present, problem):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


def moonshine_folder(part):
    root = os.environ.get("ASR_RUNTIME_TEST_MOONSHINE")
    needed(root and Path(root, part).is_dir(), "ASR_RUNTIME_TEST_MOONSHINE is not set")
    return Path(root, part).resolve()


def parakeet():
    """Its name, where its download of 2.5 GB is wanted."""
    needed(os.environ.get("ASR_RUNTIME_TEST_PARAKEET"), "ASR_RUNTIME_TEST_PARAKEET is not set")
    return "parakeet"


def granite():
    """Its name, where its download of 0.9 GB is wanted. It goes with Parakeet, which it checks."""
    parakeet()
    return "granite"


def turbo():
    """Its name, where its download of 1.6 GB is wanted."""
    needed(os.environ.get("ASR_RUNTIME_TEST_TURBO"), "ASR_RUNTIME_TEST_TURBO is not set")
    return "whisper-large-v3-turbo"


def speaker_model():
    """The file of the speaker embedding model."""
    path = os.environ.get("ASR_RUNTIME_TEST_SPEAKER_MODEL")
    needed(path and os.path.isfile(path), "ASR_RUNTIME_TEST_SPEAKER_MODEL is not set")
    return Path(path).resolve()
