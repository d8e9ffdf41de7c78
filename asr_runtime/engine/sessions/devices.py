"""The devices that graphs can run on, what suits each, and what is missing where one cannot run."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from asr_runtime.errors import OptionError

PRECISIONS = ("auto", "int8", "float32", "float16", "mixed")
TARGET_PRECISIONS = {  # The usual one first.
    "kernels": ("int8",),
    "cpu": ("int8", "float32"),
    "cuda": ("float16", "mixed", "float32"),
    "portable": ("int8", "float32", "float16", "mixed"),
    "static": ("float16", "mixed", "float32"),
}
# A bundle must run on plain onnxruntime, and the kernels' layout may change with any release.
EXPORTED_TARGETS = ("cpu", "cuda", "portable", "static")


class Device(NamedTuple):
    provider: str
    package: str  # The build of onnxruntime that has the provider.
    targets: tuple[str, ...]  # Those that it runs correctly, the best first.
    precision: str
    options: Mapping[str, str] = {}


DEVICES = {
    "cpu": Device("CPU", "onnxruntime", ("kernels", "cpu", "portable", "static", "cuda"), "int8"),
    # Given the cpu target's graphs, CUDA returns wrong logits and no error.
    "cuda": Device("CUDA", "onnxruntime-gpu", ("cuda", "portable", "static"), "float16"),
    "coreml": Device(
        "CoreML", "onnxruntime", ("static", "portable"), "float16", {"ModelFormat": "MLProgram"}
    ),
    "directml": Device("Dml", "onnxruntime-directml", ("static", "portable"), "float16"),
    "openvino": Device("OpenVINO", "onnxruntime-openvino", ("static", "portable"), "float32"),
}
DEVICE_NAMES = (*DEVICES, "auto")
NUMBERED_DEVICE = re.compile(r"(cuda|directml):([0-9]{1,3})")
# Without these extras, it needs CUDA and cuDNN on the system.
INSTALLED_AS = {"onnxruntime-gpu": '"onnxruntime-gpu[cuda,cudnn]"'}


class Placement(NamedTuple):
    threads: int
    device: str = "cpu"
    options: Mapping[str, str] = {}  # The user's, for the device's provider.
    is_brief: bool = False  # Whether the model may well be wanted for only a few spans.

    @property
    def number(self) -> int:
        return int(self.options.get("device_id", 0))


ONE_THREAD = Placement(1)


def parse_device(name: str, options: Mapping[str, object] | None) -> tuple[str, dict[str, str]]:
    """The device without its number, and the provider's options with it."""
    options = {} if options is None else options
    if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
        raise OptionError("provider_options must be a dict, such as {'gpu_mem_limit': 2**32}")
    texts = {key: str(value) for key, value in options.items()}
    if numbered := isinstance(name, str) and NUMBERED_DEVICE.fullmatch(name):
        name, number = numbered.groups()
        if texts.setdefault("device_id", number) != number:
            raise OptionError(f"device_id is {texts['device_id']}, but the device is {numbered[0]}")
    if name not in DEVICE_NAMES:
        raise OptionError(
            f"device must be one of {', '.join(DEVICE_NAMES)} or cuda:N, not {name!r:.40}"
        )
    if name in ("cuda", "auto") and not texts.get("device_id", "0").isdecimal():
        raise OptionError("device_id must be a number from 0")
    return name, texts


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
    removal = f"`pip uninstall -y {' '.join(builds)}` and then " if builds else ""
    return f"{clash}run {removal}`pip install {INSTALLED_AS.get(package, package)}`"
