"""Which models `auto` runs for each language and job. Each list has the best first."""

from asr_runtime.store.catalogue import CATALOGUE, GRANITE, PARAKEET

TURBO, SMALL, BASE = "whisper-large-v3-turbo", "whisper-small", "whisper-base"
LARGER = ("whisper-large-v3", "whisper-large-v2", "whisper-medium")
WHISPERS = (TURBO, *LARGER, SMALL, BASE, "whisper-tiny")
ENGLISH_ONLY = tuple(name for name, entry in CATALOGUE.items() if entry.languages == ("en",))
# turbo was not trained to translate, and the larger ones are slow on a CPU.
TRANSLATORS = (SMALL, *LARGER, BASE, "whisper-tiny")
# It names the language where the first listener is unsure, and writes live partials.
QUICKEST = (BASE, "whisper-tiny")
CHECKERS = (GRANITE, PARAKEET)
CHECKED = (PARAKEET,)  # Their doubts get a second opinion even without `verify`.
STRAYING = (GRANITE,)  # Where they are lost, they write another language than the one given.
EVERY_MODEL = (PARAKEET, GRANITE, *WHISPERS)


def writers(languages: tuple[str, ...], task: str) -> tuple[str, ...]:
    """For speech in one of those languages, or in any if there are none."""
    if task == "translate":
        return TRANSLATORS
    if languages == ("ja",):
        return GRANITE, *WHISPERS
    if languages and not any(knows(PARAKEET, language) for language in languages):
        return WHISPERS
    return PARAKEET, *WHISPERS, *(ENGLISH_ONLY if languages == ("en",) else ())


def checkers(writer: str, language: str | None) -> tuple[str, ...]:
    """Only one, since a checker is worth no second download."""
    return tuple(name for name in CHECKERS if name != writer and knows(name, language))[:1]


def knows(name: str, language: str | None) -> bool:
    return language is None or language in CATALOGUE[name].languages
