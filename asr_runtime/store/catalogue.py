"""The models that have short names."""

from dataclasses import dataclass
from typing import NamedTuple

AUTO = DEFAULT_MODEL = "auto"  # No one model, but the best for what is spoken.
PARAKEET = "parakeet-tdt-0.6b-v3"
GRANITE = "granite-speech-5.0-470m-turboctc"
SMALL_MODEL = "whisper-base"  # For those who cannot wait for a large download.
SHORT_NAMES = {"parakeet": PARAKEET, "granite": GRANITE}
EUROPEAN = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
GRANITE_LANGUAGES = ("de", "en", "es", "fr", "it", "ja", "pt")
# Folding was tuned or checked on these. Any other Whisper model checks itself when it is built.
TUNED = tuple(
    f"whisper-{size}" for size in ("tiny", "tiny.en", "base", "base.en", "small", "large-v3-turbo")
)
COMMUNITY_LICENCE = "Moonshine Community License"


class CompactFile(NamedTuple):
    """The same model in 8 bits, which its makers keep beside the checkpoint."""

    name: str
    sha256: str
    fingerprint: str  # The checkpoint's, by which its dead units are known.


class Pin(NamedTuple):
    """The revision that has been run. Makers do replace a model under the same name."""

    commit: str
    megabytes: int  # Of its usual download.
    compact: CompactFile | None = None


PINS = {
    "whisper-tiny": Pin("169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 151),
    "whisper-tiny.en": Pin("87c7102498dcde7456f24cfd30239ca606ed9063", 151),
    "whisper-base": Pin("e37978b90ca9030d5170a5c07aadb050351a65bb", 290),
    "whisper-base.en": Pin("911407f4214e0e1d82085af863093ec0b66f9cd6", 290),
    "whisper-small": Pin("973afd24965f72e36ca33b3055d56a652f456b4d", 967),
    "whisper-large-v3-turbo": Pin("41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 1618),
    GRANITE: Pin("b8e0718e5b6d70b2e079add8a07c7689c95b89f1", 946),
    PARAKEET: Pin(
        "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
        714,
        CompactFile(  # The digest is the one that NVIDIA's NeMo-Speech.cpp pins.
            f"{PARAKEET}.q8_0.gguf",
            "e3880d0aaaaf2c308ea2c35016b2b895c423eb3fda924c1b463d1c19b7f4d32e",
            "cef1fc6e92c81a8f",
        ),
    ),
}


@dataclass(frozen=True)
class Entry:
    name: str
    repository: str
    million_parameters: int
    licence: str
    languages: tuple[str, ...] = ()  # Empty where its tokenizer lists them.

    @property
    def pin(self) -> Pin | None:
        return PINS.get(self.name)


def _openai(size: str, parameters: int, licence: str = "Apache-2.0") -> Entry:
    languages = ("en",) if size.endswith(".en") else ()
    return Entry(f"whisper-{size}", f"openai/whisper-{size}", parameters, licence, languages)


def _distil(size: str, parameters: int) -> Entry:
    return Entry(f"distil-{size}", f"distil-whisper/distil-{size}", parameters, "MIT", ("en",))


def _moonshine(size: str, parameters: int, language: str = "en") -> Entry:
    name = f"moonshine-{size}" if language == "en" else f"moonshine-{size}-{language}"
    licence = "MIT" if language == "en" else COMMUNITY_LICENCE
    return Entry(name, f"moonshine-ai/{name}", parameters, licence, (language,))


CATALOGUE = {
    entry.name: entry
    for entry in (
        *(_openai(size, 39) for size in ("tiny", "tiny.en")),
        *(_openai(size, 74) for size in ("base", "base.en")),
        *(_openai(size, 244) for size in ("small", "small.en")),
        *(_openai(size, 769) for size in ("medium", "medium.en")),
        *(_openai(size, 1550) for size in ("large-v2", "large-v3")),
        _openai("large-v3-turbo", 809, "MIT"),
        _distil("small.en", 166),
        _distil("medium.en", 394),
        _distil("large-v3", 756),
        Entry(PARAKEET, f"nvidia/{PARAKEET}", 627, "CC-BY-4.0", tuple(EUROPEAN.split())),
        Entry(GRANITE, f"ibm-granite/{GRANITE}", 473, "Apache-2.0", GRANITE_LANGUAGES),
        _moonshine("tiny", 27),
        _moonshine("base", 61),
        _moonshine("streaming-tiny", 34),
        _moonshine("streaming-small", 123),
        _moonshine("streaming-medium", 245),
        *(_moonshine("tiny", 27, language) for language in ("ar", "ja", "ko", "uk", "vi", "zh")),
    )
}
BY_REPOSITORY = {entry.repository.lower(): entry for entry in CATALOGUE.values()}
