"""Weighs the signs of a phrase's language, and finds the likeliest languages of a row of them."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from asr_runtime.support.tensors import Array
from asr_runtime.text.languages import MILLIONS_OF_SPEAKERS

Odds: TypeAlias = Mapping[str, float]  # A logarithm for each language, up to a constant.

SWITCH = 4.0  # What a change of language between two phrases costs, in log-odds.
LAG = 6  # The most spans that wait for a later one to decide their language.
SOUND = 0.8  # With this weight a clear sentence changes the language, and a lone word does not.
UNHEARD = 1e-4  # The probability that a language keeps, however a witness rules it out.


class Signs(NamedTuple):
    """Each has a value for every language. A witness that was not asked leaves its own at 0."""

    # The first model names none. These three are for the languages that it knows.
    known: Array | float = 0.0
    fluent: Array | float = 0.0  # How sure it is of its words.
    text: Array | float = 0.0  # The classifier's logarithm for those words.
    sound: Array | float = 0.0  # A small Whisper's logarithm.
    accent: Array | float = 0.0  # For English, which it guesses too readily.
    checker_known: Array | float = 0.0  # These three are as for the first model.
    checker_fluent: Array | float = 0.0
    checker_text: Array | float = 0.0
    # Once the Whisper that would write it has been asked, these take the place of all others.
    earlier: Array | float = 0.0  # Their evidence.
    writer_sound: Array | float = 0.0
    writer_fluent: Array | float = 0.0  # For the language that it wrote, whatever it was told.

    def evidence(self) -> Array:
        return np.asarray(sum(map(np.multiply, WEIGHTS, self)))


# A multinomial logistic regression, from `benchmarks.fitting.hearing_weights`.
WEIGHTS = Signs(2.69, 6.98, 0.77, 1.09, -2.61, 0.22, 4.09, 0.14, 0.67, 0.76, 0.46)


def logarithms(probs: Mapping[str, float], languages: Collection[str]) -> Array:
    return np.log([probs.get(code, 0.0) + UNHEARD for code in languages])


def sound_evidence(probs: Mapping[str, float], languages: Collection[str], seconds: float) -> Array:
    """Of a Whisper that is the only witness. It seems as sure of a word as of a sentence."""
    return logarithms(probs, languages) * SOUND * math.log1p(seconds)


def by_sound(probs: Mapping[str, float], seconds: float, expected: Odds | None) -> str:
    odds, evidence = expected or prior(probs), sound_evidence(probs, probs, seconds)
    return likeliest({code: odds[code] + own for code, own in zip(probs, evidence, strict=True)})


def prior(languages: Collection[str]) -> dict[str, float]:
    """By how many people speak each. Those of a short list are all as likely."""
    if 2 * len(languages) < len(MILLIONS_OF_SPEAKERS):
        return dict.fromkeys(languages, 0.0)
    most = MILLIONS_OF_SPEAKERS["en"]
    return {code: math.log(MILLIONS_OF_SPEAKERS.get(code, 1) / most) for code in languages}


def likeliest(odds: Odds) -> str:
    return max(odds, key=odds.__getitem__)


def probability(odds: Odds, languages: Collection[str]) -> float:
    """That it is one of these."""
    weights = np.exp(np.array([*odds.values()]) - max(odds.values()))
    return float(weights[[code in languages for code in odds]].sum() / weights.sum())


class Verdict(NamedTuple):
    language: str | None  # None where there was no evidence.
    probability: float


class LanguageTracker:
    """A Viterbi search, in which each step stays with a language or pays to change it."""

    def __init__(self, odds: Odds | None = None) -> None:
        self.odds: Odds = odds or {}  # Of the best path so far that ends in each language.
        self._steps: list[tuple[Odds, Odds | None]] = []  # Those odds before and after each.

    @property
    def current(self) -> str | None:
        return likeliest(self.odds) if self.odds else None

    def expected(self, languages: Collection[str]) -> dict[str, float]:
        """The odds for what comes next."""
        if not self.odds:
            return prior(languages)
        changes = prior(languages).items()
        return {code: max(self.odds.get(code, -math.inf), own - SWITCH) for code, own in changes}

    def add(self, evidence: Odds, *, lag: float = LAG) -> list[Verdict]:
        """The verdicts that are now final, from the first step that had none."""
        before = self.odds
        if evidence:
            odds = {code: own + evidence[code] for code, own in self.expected(evidence).items()}
            best = max(odds.values())
            self.odds = {code: own - best for code, own in odds.items()}
        self._steps.append((before, self.odds if evidence else None))
        # Once no path but the best is worth going on with, nothing later can change the past.
        is_settled = len(_worth_keeping(self.odds)) <= 1
        return self.finish() if is_settled or len(self._steps) > lag else []

    def decide(self, steps: Iterable[Odds]) -> list[Verdict]:
        """Without waiting for any later ones."""
        return [v for evidence in steps for v in self.add(evidence, lag=math.inf)] + self.finish()

    def finish(self) -> list[Verdict]:
        verdicts, language, chance = [], self.current, 0.0
        for before, after in reversed(self._steps):
            if not (after and language):
                verdicts.append(Verdict(None, 0.0))
                continue
            # What follows in the same language vouches for it.
            verdicts.append(
                Verdict(language, chance := max(chance, probability(after, [language])))
            )
            if before and language not in _worth_keeping(before):
                language, chance = likeliest(before), 0.0
        self._steps = []
        return verdicts[::-1]


def _worth_keeping(odds: Odds) -> list[str]:
    """The languages whose own path is better than a change from the best one."""
    return [code for code, own in prior(odds).items() if odds[code] > own - SWITCH]
