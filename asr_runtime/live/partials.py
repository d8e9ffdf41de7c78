"""What has been said so far in an open span, and how much of that has settled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import takewhile

from asr_runtime.audio.spans import Span
from asr_runtime.decoding.loops import without_loop
from asr_runtime.pipeline.hearing import Hearing, likeliest
from asr_runtime.pipeline.language import SURE_CHANCE, SURE_SECONDS
from asr_runtime.pipeline.reader import Heard, Reader
from asr_runtime.scripts import group_words, is_spoken, letters, separator
from asr_runtime.transcript import Partial

AGREEING = 3  # Successive hypotheses that must share a word before it is stable.
UNSETTLED_WORDS = 2  # The newest may be half spoken, and what follows a word can change it.
LEAST_STABLE_CHANCE = 0.7  # Finals mostly correct the words that the model was unsure of.

Tokens = tuple[int, ...]


class Draft:
    """Follows one span as it grows. Stable words are given to the decoder, so they stay."""

    def __init__(self, reader: Reader, recent_language: str | None) -> None:
        self._reader = reader
        self._vocabulary = reader.plan.model.vocabulary
        self._recent_language = recent_language
        self._language = reader.plan.given_language
        self._stable: list[Tokens] = []
        self._hypotheses: list[list[Tokens]] = []  # The latest ones' words after the stable ones.

    def update(self, span: Span) -> Partial:
        with self._reader.hear(span) as hearing:
            is_provisional = self._choose_language(hearing)
            words, sure = self._continuation(hearing)
        self._hypotheses = [*self._hypotheses[1 - AGREEING :], words]
        if len(self._hypotheses) == AGREEING and not is_provisional:
            self._settle(sure)
        stable, whole = self._text(self._stable), self._text([*self._stable, *self._hypotheses[-1]])
        return _partial(span, stable, whole[len(stable) :])

    def preview(self, span: Span, final: Sequence[Heard]) -> Partial:
        """The stable words, and then the rest of what is likely to become the final."""
        said = [
            word.text for heard in final for reading in heard.readings for word in reading.words
        ]
        stable = [self._text([word]) for word in self._stable]
        matcher = SequenceMatcher(None, [*map(letters, stable)], [*map(letters, said)], False)
        *matches, _ = matcher.get_matching_blocks()
        shift = matches[-1].b - matches[-1].a if matches else 0
        text, rest = self._text(self._stable), "".join(said[len(stable) + shift :]).strip()
        return _partial(span, text, separator(text, rest) + rest)

    def _choose_language(self, hearing: Hearing) -> bool:
        """Whether it may still change. The first stable word fixes it for this span."""
        if self._stable or not self._reader.plan.detects_language:
            return False
        chances = hearing.language_chances()
        language = likeliest(chances)
        is_clear = max(chances.values()) >= SURE_CHANCE
        is_long = hearing.span.speech_seconds >= SURE_SECONDS
        if not (is_clear and is_long):
            language = self._recent_language or language
        if language != self._language:
            self._language, self._hypotheses = language, []
        return not is_long and likeliest(chances) != self._recent_language

    def _continuation(self, hearing: Hearing) -> tuple[list[Tokens], int]:
        """The words after the stable ones, and how many of them in a row the model is sure of.

        The last hypothesis is checked in one call, and decoding goes on from where it errs.
        """
        plan = self._reader.plan
        # No prompt: it would be read again for every partial, and could leak into them unchecked.
        opening = plan.model.family.opening(self._language, plan.options.task)
        opening += _flat(self._stable)
        rules = plan.rules(hearing.span.seconds)
        if self._stable:
            rules = replace(rules, suppressed_at_start=rules.suppressed_at_start[:0])
        draft = _flat(self._hypotheses[-1]) if self._hypotheses else []
        found = without_loop(hearing.search(opening, rules, 1, draft))
        pieces = self._vocabulary.pieces(found.tokens)
        if not is_spoken("".join(pieces)):
            return [], 0
        groups = group_words(pieces)
        # Doubt about the comma after a word is no doubt about the word.
        doubts = (
            index
            for index, group in enumerate(groups)
            for at in group
            if is_spoken(pieces[at]) and math.exp(found.logprobs[at]) < LEAST_STABLE_CHANCE
        )
        return [found.tokens[g.start : g.stop] for g in groups], next(doubts, len(groups))

    def _settle(self, most: int) -> None:
        columns = zip(*(words[:-UNSETTLED_WORDS] for words in self._hypotheses), strict=False)
        agreed = [word for word, *_ in takewhile(lambda same: len({*same}) == 1, columns)][:most]
        self._stable += agreed
        self._hypotheses = [words[len(agreed) :] for words in self._hypotheses]

    def _text(self, words: Sequence[Tokens]) -> str:
        return self._vocabulary.text(_flat(words))


def _flat(words: Sequence[Tokens]) -> list[int]:
    return [token for word in words for token in word]


def _partial(span: Span, stable: str, tentative: str) -> Partial:
    return Partial(stable=stable, tentative=tentative, start=span.speech_start, end=span.end)
