"""The optional parts of the installation, and the message for one that is missing."""

from importlib.util import find_spec

from asr_runtime.errors import AsrError

# For each extra, what needs it and the modules that it brings.
EXTRAS = {
    "desktop": ("this command", ("pynput", "PySide6", "soundcard", "kaldi_native_fbank", "scipy")),
    "serve": (
        "the server",
        ("fastapi", "prometheus_client", "python_multipart", "uvicorn", "websockets", "wyoming"),
    ),
    "speakers": ("finding speakers", ("kaldi_native_fbank", "scipy")),
}


class MissingExtra(AsrError):
    pass


def require(extra: str) -> None:
    purpose, modules = EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise MissingExtra(
            f'{purpose} needs the `{extra}` extra; in the clone, run: pip install ".[{extra}]"'
        )
