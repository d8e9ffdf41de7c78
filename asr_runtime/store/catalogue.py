"""The models that have short names."""

from dataclasses import dataclass

AUTO = DEFAULT_MODEL = "auto"  # No one model, but the best for what is spoken.
PARAKEET = "parakeet-tdt-0.6b-v3"
GRANITE = "granite-speech-5.0-470m-turboctc"
SHORT_NAMES = {"parakeet": PARAKEET, "granite": GRANITE}
EUROPEAN = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
GRANITE_LANGUAGES = ("de", "en", "es", "fr", "it", "ja", "pt")
# Folding was tuned or checked on these. Any other Whisper model checks itself when it is built.
TUNED = tuple(
    f"whisper-{size}" for size in ("tiny", "tiny.en", "base", "base.en", "small", "large-v3-turbo")
)
COMMUNITY_LICENCE = "Moonshine Community License"


@dataclass(frozen=True)
class Entry:
    name: str
    repository: str
    million_parameters: int
    licence: str
    languages: tuple[str, ...] = ()  # Empty where its tokenizer lists them.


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
