"""Fits the weights in `speakers/groups.py` to generated conversations.

What the networks hear is kept in the work folder, so only the first run is slow.
"""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from asr_runtime.audio.source import Block
from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.running.speakers import SpeakerFinder
from asr_runtime.speakers import groups
from asr_runtime.speakers.activity import Activity
from asr_runtime.speakers.clustering import cluster, first_groups
from asr_runtime.speakers.links import Links, link
from asr_runtime.speakers.phrases import Phrase
from asr_runtime.store.speaker_models import resolve_speaker_model
from asr_runtime.tensors import SAMPLE_RATE, Array, Floats
from asr_runtime.transcript import Turn
from benchmarks import conversations, corpus

SPEAKER_MODEL = os.environ.get("ASR_RUNTIME_TEST_SPEAKER_MODEL")
SPARE_GROUPS = 12  # Merges that leave more than this many too many are all easy.
HALF = 0.5


@cache
def finder() -> SpeakerFinder:
    return SpeakerFinder(resolve_speaker_model(SPEAKER_MODEL), 2)


def phrases_in(samples: Floats) -> list[Phrase]:
    with closing(finder().follow()) as queue:
        queue.feed(Block(samples[:, None], SAMPLE_RATE))
        return sorted(queue.take(finishes=True), key=lambda phrase: phrase.start)


def heard(seed: int) -> tuple[list[Phrase], tuple[Turn, ...]]:
    if not (path := corpus.WORK / "phrases" / f"{seed}.pickle").exists():
        samples, turns, _ = conversations.conversation(seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps((phrases_in(samples), turns)))
    return pickle.loads(path.read_bytes())


class Example(NamedTuple):
    phrases: list[Phrase]
    links: Links
    truth: Array  # The share of each phrase in which each person speaks.
    people: list[str]

    @classmethod
    def of(cls, seed: int) -> "Example":
        phrases, turns = heard(seed)
        starts, ends = np.array([(phrase.start, phrase.end) for phrase in phrases]).T
        activity = Activity(turns)
        truth = activity.seconds_within(starts, ends) / (ends - starts)[:, None]
        return cls(phrases, link(phrases), truth, activity.speakers)

    @property
    def has_words(self) -> Array:
        return self.truth.max(axis=1) > HALF

    def owners(self, labels: Array) -> Array:
        """Who speaks most in each group."""
        seconds = self.truth * [[phrase.end - phrase.start] for phrase in self.phrases]
        return ((labels == np.arange(labels.max() + 1)[:, None]) @ seconds).argmax(axis=1)


def tuning_examples() -> list[Example]:
    """A long conversation teaches little more than a short one, so later seeds are all short."""
    seeds = (seed for seed in range(250) if seed < 50 or conversations.minutes_of(seed) <= 4)
    return [Example.of(seed) for seed in seeds]


def merges(example: Example) -> Iterator[tuple[Array, bool]]:
    """The signs of each group on the way, and whether no larger group is the same person's."""
    found, seen = first_groups(example.phrases, example.links, example.has_words), set()
    while found and len(found) >= max(len(example.people) - 1, 2):
        if len(found) <= len(example.people) + SPARE_GROUPS:
            owners, order = example.owners(found.labels), np.argsort(-found.evidence, kind="stable")
            signs = np.array(found.signs()[0]).T
            for rank, group in enumerate(order[1:], 1):
                if (key := tuple(signs[group, 1:4].round(2))) not in seen:
                    seen.add(key)
                    yield signs[group], owners[group] not in owners[order[:rank]]
        found.merge(*found.least_distinct()[1:])


def group_weights(examples: Sequence[Example]) -> groups.Signs:
    """The order of merging depends on the weights, so they are fitted several times."""
    for _ in range(3):
        rows = [row for example in examples for row in merges(example)]
        signs, is_person = map(np.array, zip(*rows, strict=True))

        def loss(w: Array, signs: Array = signs, wanted: Array = is_person) -> tuple[float, Array]:
            odds = signs @ w
            errors = np.logaddexp(0, odds) - wanted * odds
            return errors.sum() + 0.02 * w @ w, signs.T @ (expit(odds) - wanted) + 0.04 * w

        groups.WEIGHTS = groups.Signs(*minimize(loss, groups.WEIGHTS, jac=True).x.round(2).tolist())
    return groups.WEIGHTS


def main() -> None:
    examples = tuning_examples()
    print(group_weights(examples))
    found = [cluster(each.phrases, each.links, each.has_words, ANY_COUNT) for each in examples]
    right = sum(f.labels.max() + 1 == len(e.people) for f, e in zip(found, examples, strict=True))
    print(f"With those, the count is right in {right} of {len(examples)} conversations.")


if __name__ == "__main__":
    main()
