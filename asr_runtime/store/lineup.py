"""Which models `auto` runs for each language and job. Each list has the best first."""

from collections.abc import Sequence
from operator import itemgetter

from asr_runtime.store.catalogue import CATALOGUE, GRANITE, PARAKEET
from asr_runtime.text.languages import NAMES

TURBO, SMALL, BASE = "whisper-large-v3-turbo", "whisper-small", "whisper-base"
LARGER = ("whisper-large-v3", "whisper-large-v2", "whisper-medium")
WHISPERS = (TURBO, *LARGER, SMALL, BASE, "whisper-tiny")
ENGLISH_ONLY = tuple(name for name, entry in CATALOGUE.items() if entry.languages == ("en",))
# turbo was not trained to translate, and the larger ones are slow on a CPU.
TRANSLATORS = (SMALL, *LARGER, BASE, "whisper-tiny")
QUICKEST = (BASE, "whisper-tiny")  # It writes live partials.
IDENTIFIERS = (*QUICKEST, SMALL, TURBO, *LARGER)  # Asked where the first listener is unsure.
CHECKERS = (GRANITE, PARAKEET)
COUNTERS = (SMALL, TURBO, *LARGER)  # For a long number on which those two differ.
CHECKED = (PARAKEET,)  # Their doubts get a second opinion even without `verify`.
STRAYING = (GRANITE,)  # Where they are lost, they write another language than the one given.
EVERY_MODEL = (PARAKEET, GRANITE, *WHISPERS)
CHECKING = "to check doubtful words"
COUNTING = "to settle a disputed number"
IDENTIFYING = "to name languages"
PREVIEWING = "to show live words"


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


def foreseen(languages: tuple[str, ...], tasks: Sequence[str], *, is_live: bool) -> dict[str, str]:
    """The models that such a call may come to need, and what for. The likeliest come first."""
    codes = languages or (*NAMES,)
    best = {writers((code,), task)[0] for code in codes for task in tasks}
    is_checked = PARAKEET in best and any(knows(GRANITE, code) for code in codes)
    needs = [
        (PARAKEET in best, PARAKEET, "to write European languages"),
        (is_checked, GRANITE, CHECKING),
        (GRANITE in best, GRANITE, "to write Japanese"),
        (PARAKEET in best and len(codes) > 1, BASE, IDENTIFYING),
        (is_live, BASE, PREVIEWING),
        (TURBO in best or GRANITE in best, TURBO, "to write other languages"),
        (SMALL in best, SMALL, "to translate"),
        (is_checked, SMALL, COUNTING),
    ]
    found: dict[str, str] = {}
    for _, name, purpose in filter(itemgetter(0), needs):
        found.setdefault(name, purpose)
    return found


def knows(name: str, language: str | None) -> bool:
    return language is None or language in CATALOGUE[name].languages
