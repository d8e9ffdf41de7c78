"""Fits the weights in `decoding/`, on the tuning half of the speakers and on mixtures of them.

Which questions are asked depends on the weights, so copy them in and run it again until they rest.
"""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from asr_runtime import Transcript
from asr_runtime.apps.evaluation.scoring import normalise
from asr_runtime.pipeline.decoding import disputes, language, no_speech
from asr_runtime.support.tensors import SAMPLE_RATE, Array
from asr_runtime.text.languages import NAMES
from asr_runtime.text.words import texts_of
from benchmarks.data import corpus, digits, mixtures, trials
from benchmarks.data.corpus import Utterance
from benchmarks.fitting import replay

DECAYS = {"language": 0.1, "no_speech": 0.2, "disputes": 0.5}  # Chosen by cross-validation.
MOST_GAIN = 3  # Errors that one dispute can count for.
ENGLISH = 0.3  # What such a phrase counts for. The prior is given, and most of them are English.
LOST_SPEECH = 0.25  # What it costs, beside text for a noise. Far more of the examples are speech.


class Example(NamedTuple):
    kind: str  # Whose weights it teaches.
    signs: Array  # For a language, a row for each, with its prior last.
    answer: int  # That language's row, or else whether the odds should be positive.
    weight: float = 1.0


@cache
def sets() -> dict[str, list[Utterance]]:
    def tuning(*groups: Sequence[Utterance]) -> list[Utterance]:
        return [clip for group in groups for clip in group if trials.half_of(clip) == "tuning"]

    talk, brief = tuning(trials.GROUPS["talk"]()), tuning(trials.GROUPS["brief"]())
    read = tuning(trials.GROUPS["read"](), corpus.utterances("learners"))
    foreign = tuning(corpus.utterances("commonvoice"), corpus.utterances("multilingual"))
    noises = tuning(trials.noises())
    narration = [*map(_first_half, corpus.utterances("narration"))]
    numbers = [
        Utterance(f"number-{at}", number.samples, number.text)
        for at, number in enumerate([*digits.numbers(0, 30), *digits.repeating(0, 60)])
    ]
    return {
        "talk": [*talk, *mixtures.mixed(talk, 0), *mixtures.mixed(talk, 1)],
        "read": [*read, *mixtures.mixed(read, 0)],
        "brief": [*brief, *mixtures.mixed(brief, 0)],
        "between": tuning(trials.sandwiches()),
        "noise": [*noises, *mixtures.mixed(noises[::2], 0), *mixtures.excerpts(noises, 8)],
        "din": mixtures.in_din([clip for clip in read if clip.seconds < 6][::2], noises),
        "foreign": [*foreign, *mixtures.brief(foreign[::2]), *mixtures.mixed(foreign[1::2], 0)],
        "narration": [*narration, *mixtures.mixed(narration, 0)],
        "numbers": numbers,
    }


def _first_half(clip: Utterance) -> Utterance:
    """Each language has one voice, so the second half is what is held out."""
    return clip._replace(
        samples=clip.samples[: len(clip.samples) // 2 // SAMPLE_RATE * SAMPLE_RATE]
    )


# A model, whether it verifies, and what it hears.
RUNS = (
    ("auto", True, ("talk", "read", "narration")),
    ("auto", False, ("foreign", "talk", "brief", "between", "noise", "din", "numbers")),
    ("parakeet", False, ("talk", "brief", "between")),
    ("whisper-base", True, ("talk",)),
    ("whisper-base", False, ("talk", "between", "brief", "noise", "din")),
    ("moonshine-tiny", False, ("talk", "brief", "noise", "din")),
)


def examples_in(model: str, verifies: bool, name: str, at: int) -> list[Example]:
    clip = sets()[name][at]
    calls: dict[str, list[tuple[Any, Any]]] = {}

    def spied(owner: object, name: str) -> Any:
        real, own = getattr(owner, name), calls.setdefault(name, [])

        def spy(*arguments: object) -> object:
            own.append((arguments, result := real(*arguments)))
            return result

        return patch.object(owner, name, spy)

    with ExitStack() as patches:
        for target in ((disputes, "signs_of"), (no_speech, "_signs"), (language.Signs, "evidence")):
            patches.enter_context(spied(*target))
        told = {"language": "en"} if model == "whisper-base" else {}
        keywords = {"verify": verifies, "word_timestamps": True, "numerals": False, **told}
        result = replay.recognizer(model).transcribe(clip.samples, **keywords)
    found = [*_choices(clip, result, calls["signs_of"])] if clip.text != "?" else []
    if name != "between":
        found += _screenings(clip, calls["_signs"])
    if calls["evidence"] and clip.text:
        found += _languages(clip, [signs for (signs,), _ in calls["evidence"]])
    return found


def _screenings(clip: Utterance, calls: list[Any]) -> Iterator[Example]:
    """Text that has no word of the speech is no loss, and teaches nothing."""
    for (attempt, *_), signs in calls:
        if not clip.text:
            yield Example("no_speech", np.array(signs, float), False)
        elif {*_tokens(attempt.text, clip)} & {*_tokens(clip.text, clip)}:
            yield Example("no_speech", np.array(signs, float), True, LOST_SPEECH)


def _tokens(text: str, clip: Utterance) -> list[str]:
    """Each digit counts as a word."""
    if clip.name.startswith("number-"):
        return [*digits.digits_in(text)]
    return re.findall(r"\d|[^\s\d]+", normalise(text, clip.language))


def _choices(clip: Utterance, result: Transcript, calls: list[Any]) -> Iterator[Example]:
    reference = _tokens(clip.text, clip)
    final = [word for segment in result.segments for word in segment.words]
    for (dispute, ours, heard, _), signs in calls:
        before = [word.text for word in final if word.start + word.end < 2 * ours.span.start]
        after = [word.text for word in final if word.start + word.end > 2 * ours.span.end]
        texts = texts_of(ours.words)
        changed = texts.copy()
        changed[dispute.own] = texts_of(heard.words[dispute.other])
        kept, taken = (
            Levenshtein.distance(reference, _tokens(" ".join(all), clip))
            for all in ([*before, *texts, *after], [*before, *changed, *after])
        )
        if kept != taken:
            gain = min(abs(kept - taken), MOST_GAIN)
            yield Example("disputes", np.array(signs, float), taken < kept, gain)


def _languages(clip: Utterance, asked: list[language.Signs]) -> Iterator[Example]:
    """A phrase counts once for each witness. The phrases of a long clip share their weight."""
    prior = language.prior(NAMES)
    distinct = {id(signs): signs for signs in asked}.values()
    weight = min(8 / len(distinct), 1) * (ENGLISH if clip.language == "en" else 1)
    for signs in distinct:
        table = np.stack(np.broadcast_arrays(*signs, [*prior.values()]), axis=1)
        yield Example("language", table, [*prior].index(clip.language), weight)


def fitted(examples: Sequence[Example]) -> list[float]:
    (kind, *_), *columns = zip(*examples, strict=True)
    decay = DECAYS[kind]
    signs, answers, weights = map(np.array, columns)

    def binary(w: Array) -> tuple[Array, Array]:
        odds = signs @ w
        return np.logaddexp(0, odds) - answers * odds, (expit(odds) - answers)[:, None] * signs

    def multinomial(w: Array) -> tuple[Array, Array]:
        logs, rows = log_softmax(signs @ [*w, 1], axis=1), np.arange(len(answers))
        slopes = np.einsum("el,els->es", np.exp(logs), signs) - signs[rows, answers]
        return -logs[rows, answers], slopes[:, :-1]

    def loss(of: Callable[[Array], tuple[Array, Array]], w: Array) -> tuple[float, Array]:
        losses, slopes = of(w)
        return weights @ losses + decay * w @ w, weights @ slopes + 2 * decay * w

    of, size = (binary, signs.shape[1]) if signs.ndim == 2 else (multinomial, signs.shape[2] - 1)
    return minimize(partial(loss, of), np.zeros(size), jac=True).x.round(2).tolist()


def _start(store: str) -> None:
    replay.Replay(Path(store)).install()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default=str(corpus.WORK / "answers.db"))
    store = parser.parse_args().store
    jobs = [
        (model, verifies, name, at)
        for model, verifies, names in RUNS
        for name in names
        for at in range(len(sets()[name]))
    ]
    with ProcessPoolExecutor(2, get_context("spawn"), _start, (store,)) as pool:
        found = [*pool.map(examples_in, *zip(*jobs, strict=True))]
    for kind in DECAYS:
        own = [example for examples in found for example in examples if example.kind == kind]
        print(f"{kind}, from {len(own)} examples: {fitted(own)}")


if __name__ == "__main__":
    main()
