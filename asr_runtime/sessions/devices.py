"""The devices that graphs can run on, what suits each, and what is missing where one cannot run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

PRECISIONS = ("auto", "int8", "float32", "float16", "mixed")
TARGET_PRECISIONS = {  # The usual one first.
    "cpu": ("int8", "float32"),
    "cuda": ("float16", "mixed", "float32"),
    "portable": ("int8", "float32", "float16", "mixed"),
    "static": ("float16", "mixed", "float32"),
}


class Device(NamedTuple):
    provider: str
    package: str  # The build of onnxruntime that has the provider.
    targets: tuple[str, ...]  # Those that it runs correctly, the best first.
    precision: str
    options: Mapping[str, str] = {}


DEVICES = {
    "cpu": Device("CPU", "onnxruntime", ("cpu", "portable", "static", "cuda"), "int8"),
    # Given the cpu target's graphs, CUDA returns wrong logits and no error.
    "cuda": Device("CUDA", "onnxruntime-gpu", ("cuda", "portable", "static"), "float16"),
    "coreml": Device(
        "CoreML", "onnxruntime", ("static", "portable"), "float16", {"ModelFormat": "MLProgram"}
    ),
    "directml": Device("Dml", "onnxruntime-directml", ("static", "portable"), "float16"),
    "openvino": Device("OpenVINO", "onnxruntime-openvino", ("static", "portable"), "float32"),
}
DEVICE_NAMES = (*DEVICES, "auto")


class Placement(NamedTuple):
    threads: int
    device: str = "cpu"


ONE_THREAD = Placement(1)


def installed_builds() -> list[str]:
    """They share one folder, so a second build overwrites the first one's files."""
    from importlib import metadata

    builds = []
    for package in dict.fromkeys(device.package for device in DEVICES.values()):
        with suppress(metadata.PackageNotFoundError):
            metadata.distribution(package)
            builds.append(package)
    return builds


def how_to_install(package: str) -> str:
    builds = installed_builds()
    clash = f"{' and '.join(builds)} overwrite each other's files, so " if len(builds) > 1 else ""
    removal = f"pip uninstall -y {' '.join(builds)} && " if builds else ""
    return f"{clash}run `{removal}pip install {package}`"
