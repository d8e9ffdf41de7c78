"""Fits the weights in `speakers/groups.py` and `known_voices.py` to generated conversations.

What the networks hear is kept in the work folder, so only the first run is slow. Delete its
`phrases` after changing a network's input.
"""

import argparse
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from asr_runtime.audio.source import Block
from asr_runtime.options.speakers import ANY_COUNT, LONGEST_SAMPLE
from asr_runtime.pipeline.running.speakers import SpeakerFinder
from asr_runtime.pipeline.speakers import groups, known_voices
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.clustering import cluster, first_groups, seeds_among
from asr_runtime.pipeline.speakers.links import Links, link
from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.store.speaker_models import resolve_speaker_model
from asr_runtime.support.tensors import SAMPLE_RATE, Array, Flags, Floats
from asr_runtime.transcript import Turn
from benchmarks.data import conversations, corpus

IF_PRESENT, IF_ABSENT = 0.8, 0.06  # The chance that each of the 25 readers is a known voice.
# The readers whose voices are nearest. Chance seldom leaves two such alone together.
ALIKE = ("367 2412", "7850 6319", "3576 84", "3576 7850", "7850 5895", "3576 6319", "2086 2033")
HANDOVERS = range(2000, 2400)  # Seeds. The last hundred are held out.
DECAY = 0.02  # Of the weights.
HALF = 0.5


@cache
def finder() -> SpeakerFinder:
    return SpeakerFinder(resolve_speaker_model(corpus.SPEAKER_MODEL), 2)


def phrases_in(samples: Floats) -> list[Phrase]:
    with closing(finder().follow()) as queue:
        queue.feed(Block(samples[:, None], SAMPLE_RATE))
        return sorted(queue.take(finishes=True), key=lambda phrase: phrase.start)


def heard(seed: int, people: Sequence[str] = ()) -> tuple[list[Phrase], tuple[Turn, ...]]:
    """Where the people are given, they talk for a minute."""
    if not (path := corpus.WORK / "phrases" / f"{'-'.join([str(seed), *people])}.pickle").exists():
        samples, turns, _ = (
            conversations.handover(seed)
            if seed in HANDOVERS
            else conversations.conversation(seed, people, 1 if people else None)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps((phrases_in(samples), turns)))
    return pickle.loads(path.read_bytes())


class Example(NamedTuple):
    phrases: list[Phrase]
    voices: Voices
    links: Links
    truth: Array  # The share of each phrase in which each person speaks.
    people: list[str]

    @classmethod
    def of(cls, seed: int, people: Sequence[str] = ()) -> "Example":
        phrases, turns = heard(seed, people)
        starts, ends = np.array([(phrase.start, phrase.end) for phrase in phrases]).T
        activity = Activity(turns)
        truth = activity.seconds_within(starts, ends) / (ends - starts)[:, None]
        return cls(phrases, Voices.of(phrases), link(phrases), truth, activity.speakers)

    def groups(self) -> groups.Groups:
        seeds = seeds_among(self.phrases, self.truth.max(axis=1) > HALF)
        return first_groups(self.voices, self.links, seeds, None)

    def owners(self, labels: Array) -> Array:
        """Who speaks most in each group."""
        seconds = self.truth * [[phrase.end - phrase.start] for phrase in self.phrases]
        return ((labels == np.arange(labels.max() + 1)[:, None]) @ seconds).argmax(axis=1)

    def sample(self, person: str) -> Voices:
        """Their first phrases without overlap, as much as is read of a known voice."""
        own = self.truth[:, self.people.index(person)]
        is_own = (own > HALF) & (self.truth.sum(axis=1) - own < HALF)
        seconds = np.cumsum(is_own * [phrase.alone for phrase in self.phrases])
        return self.voices.summed((is_own & (seconds < LONGEST_SAMPLE))[:, None])


class Choice(NamedTuple):
    """Whether a voice is one of several others, or none of them."""

    signs: Array  # A row for each of those.
    is_right: Flags


def tuning_examples() -> list[Example]:
    """A long conversation teaches little more than a short one, so most are short."""
    short = (seed for seed in range(50, 250) if conversations.minutes_of(seed) <= 4)
    shorter = (seed for seed in range(250, 421) if conversations.minutes_of(seed) <= 3.5)
    seeds = (*range(50), *short, *shorter, *range(1000, 1100))
    pairs = (Example.of(seed, pair.split()) for seed, pair in enumerate(ALIKE * 8, 500))
    return [*map(Example.of, seeds), *pairs]


def handover_examples() -> list[Example]:
    """We take a recording that changes voice just once to be one person's three times in four."""
    handovers = (seed for seed in HANDOVERS[:-100] if seed % 2 or not seed % 6)
    return [*map(Example.of, (*range(50), *handovers))]


def with_known_voices(examples: Sequence[Example]) -> Iterator[tuple[Example, dict[str, Voices]]]:
    """Most of its readers are known from other conversations, and so are a few who are absent."""
    random = np.random.default_rng(0)
    samples: dict[str, list[tuple[Example, Voices]]] = {}
    for example in examples:
        for person in filter(conversations.is_reader, example.people):
            if (sample := example.sample(person)).evidence[0] > 1:
                samples.setdefault(person, []).append((example, sample))
    for example in examples:
        known = {}
        for person, own in samples.items():
            if random.random() < (IF_PRESENT if person in example.people else IF_ABSENT):
                others = [sample for source, sample in own if source is not example]
                known[person] = others[random.integers(len(others))]
        if known:
            yield example, known


def merges(example: Example) -> Iterator[Choice]:
    """Of each group on the way: which larger ones are the same person's."""
    found, seen = example.groups(), set()
    while len(found) >= max(len(example.people) - 1, 2):
        owners, signs = example.owners(found.labels), table_of(found.signs())
        for group, rivals in enumerate(found.rivals):
            own = signs[group, rivals]
            if len(own) and (key := tuple(own[own[:, 1].argmax(), 1:3].round(2))) not in seen:
                seen.add(key)
                yield Choice(-own, owners[rivals] == owners[group])
        found.merge(*found.least_distinct()[1:])


def namings(example: Example, known: Mapping[str, Voices]) -> Iterator[Choice]:
    """Of each group before the close calls: which known voice is its own."""
    found = example.groups()
    signs = table_of(known_voices.name_signs(found.voices, Voices.stacked(known.values())))
    for own, owner in zip(signs, example.owners(found.labels), strict=True):
        yield Choice(own, np.array([*known]) == example.people[owner])


def fitted(
    choices: Iterable[Choice], weights: Sequence[Array | float], free: slice = slice(None)
) -> list[float]:
    """By a multinomial logistic regression, in which none of them has log-odds of 0."""
    tables, marks = zip(*choices, strict=True)
    signs = np.concatenate([np.pad(table, ((0, 1), (0, 0))) for table in tables])
    is_right = np.concatenate([[*right, not right.any()] for right in marks])
    choice = np.repeat(np.arange(len(marks)), [len(right) + 1 for right in marks])

    def loss(w: Array) -> tuple[float, Array]:
        odds = np.exp(np.clip(signs @ w, -200, 200))
        total, right = np.bincount(choice, odds), np.bincount(choice, odds * is_right)
        slopes = odds / total[choice] - odds * is_right / right[choice]
        return np.log(total / right).sum() + DECAY * w @ w, signs.T @ slopes + 2 * DECAY * w

    bounds = [(weight, weight) for weight in weights]
    bounds[free] = [(-np.inf, np.inf)] * len(bounds[free])
    return minimize(loss, weights, jac=True, bounds=bounds, tol=1e-12).x.round(2).tolist()


def fit_groups(examples: Sequence[Example], free: slice) -> None:
    """The order of merging depends on the weights, so those are fitted twice."""
    for _ in range(2):
        choices = (choice for example in examples for choice in merges(example))
        groups.WEIGHTS = groups.Signs(*fitted(choices, groups.WEIGHTS, free))


def fit_names(examples: Sequence[Example]) -> None:
    choices = (choice for pair in with_known_voices(examples) for choice in namings(*pair))
    known_voices.WEIGHTS = known_voices.NameSigns(*fitted(choices, known_voices.WEIGHTS))


def counted_right(examples: Iterable[Example]) -> str:
    right = [cluster(e.groups(), ANY_COUNT).labels.max() + 1 == len(e.people) for e in examples]
    return f"the count is right in {sum(right)} of {len(right)}"


def table_of(signs: Sequence[Array | float]) -> Array:
    return np.stack(np.broadcast_arrays(*signs), axis=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--handovers", action="store_true", help="fit only their weights")
    first = groups.Signs._fields.index("handover")
    if not parser.parse_args().handovers:
        groups.WEIGHTS = groups.WEIGHTS._replace(handover=0, unnoticed=0)
        fit_groups(examples := tuning_examples(), slice(first))
        fit_names(examples)
        print(f"Conversations that were fitted on: {counted_right(examples)}")
    # Last, since so many handovers would skew the other weights.
    fit_groups(handover_examples(), slice(first, None))
    for kind, seeds in (("Two people", HANDOVERS[-100::2]), ("One person", HANDOVERS[-99::2])):
        print(f"{kind} in a handover, held out: {counted_right(map(Example.of, seeds))}")
    print(groups.WEIGHTS, known_voices.WEIGHTS, sep="\n")


if __name__ == "__main__":
    main()
