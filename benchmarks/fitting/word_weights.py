"""Fits the weights in `speakers/attribution.py`, to lively calls and generated conversations.

What the networks and the default model hear is kept in the work folder. Delete that after changing
either.
"""

import pickle
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize

from asr_runtime import Recognizer, Segment, Turn
from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.pipeline.speakers import attribution
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.finding import find_speakers
from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.support.tensors import Array, Flags
from asr_runtime.text.scripts import letters
from benchmarks.data import conversations, corpus
from benchmarks.data.lively_calls import lively_call
from benchmarks.fitting.speaker_weights import phrases_in, table_of

CALLS, GENERATED = range(60), range(4000, 4030)  # Seeds. The last fifth of each is held out.
DECAY = 0.05
NEAR = 0.3  # Seconds from a turn, within which its text shows that a word is its own.
RULED_OUT = -50.0

recognizer = cache(Recognizer)


def heard(seed: int) -> tuple[list[Phrase], Sequence[Segment], list[Segment]]:
    """With what was written, and what was really said."""
    if not (path := corpus.WORK / "attribution" / f"{seed}.pickle").exists():
        if seed in CALLS:
            samples, said = lively_call(seed)
        else:
            people = conversations.cast(np.random.default_rng(seed), 2 + seed % 3)
            samples, turns, _ = conversations.conversation(seed, people, 1)
            said = [Segment(**vars(turn), text="") for turn in turns]
        text = recognizer().transcribe(samples, language="en", word_timestamps=True, numerals=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps((phrases_in(samples), text.segments, said)))
    return pickle.loads(path.read_bytes())


class Example(NamedTuple):
    word_signs: Array
    change_signs: Array
    is_right: Flags  # [words, speakers that were found]

    def chain(self, weights: Array, ruled_out: Array | float = 0.0) -> attribution.Chain:
        own, others = np.split(weights, [self.word_signs.shape[-1]])
        return attribution.chain(self.word_signs @ own + ruled_out, self.change_signs @ others)


def who_said(segments: Sequence[Segment], said: Sequence[Segment]) -> tuple[Flags, Activity]:
    """Where two talk at once, it is the one whose text has the word, or else either."""
    truth = Activity(Turn(each.start, each.end, each.speaker or "") for each in said)
    words = [word for segment in segments for word in segment.words]
    middles = np.array([(word.start + word.end) / 2 for word in words])
    distances, has_it = truth.distances(middles), np.zeros((len(words), len(truth.speakers)), bool)
    for turn in said:
        own = {*map(letters, turn.text.split())}
        is_near = (middles > turn.start - NEAR) & (middles < turn.end + NEAR)
        has_it[:, truth.speakers.index(turn.speaker)] |= is_near & [
            letters(word.text) in own for word in words
        ]
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    return np.where(has_it.any(axis=1, keepdims=True), has_it, is_nearest), truth


def examples(seeds: Sequence[int]) -> Iterator[Example]:
    """A word whose speaker was not found teaches nothing, so it may be anyone's."""
    for phrases, segments, said in map(heard, seeds):
        found = enumerate(find_speakers(phrases, ANY_COUNT, segments).speakers)
        activity = Activity(Turn(*span, str(at)) for at, each in found for span in each.spans)
        (is_theirs, truth), times = who_said(segments, said), np.arange(0, said[-1].end, 0.05)
        shared = (truth.distances(times) == 0).T.astype(float) @ (activity.distances(times) == 0)
        rows, columns = linear_sum_assignment(shared, maximize=True)
        is_right = np.zeros((len(is_theirs), len(activity.speakers)), bool)
        is_right[:, columns] = is_theirs[:, rows]
        is_right[~is_right.any(axis=1)] = True
        words = [word for segment in segments for word in segment.words]
        signs = attribution.word_signs(words, activity), attribution.change_signs(words)
        yield Example(*map(table_of, signs), is_right)


def loss(weights: Array, tuning: Sequence[Example]) -> tuple[float, Array]:
    total, slopes = DECAY * weights @ weights, 2 * DECAY * weights
    for each in tuning:
        free, right = each.chain(weights), each.chain(weights, RULED_OUT * ~each.is_right)
        total += free.log_total - right.log_total
        slopes += np.concatenate(
            [
                np.tensordot(free.shares - right.shares, each.word_signs),
                (free.changes - right.changes) @ each.change_signs,
            ]
        )
    return total, slopes


def main() -> None:
    parts = [np.split(seeds, [len(seeds) * 4 // 5]) for seeds in map(np.array, (CALLS, GENERATED))]
    tuning = [each for seeds, _ in parts for each in examples(seeds.tolist())]
    start = np.array([*attribution.WORD_WEIGHTS, *attribution.CHANGE_WEIGHTS])
    weights = minimize(loss, start, (tuning,), "L-BFGS-B", jac=True).x.round(2)
    own, others = np.split(weights, [len(attribution.WORD_WEIGHTS)])
    print(attribution.WordSigns(*own.tolist()), attribution.ChangeSigns(*others.tolist()), sep="\n")
    for name, (_, seeds) in zip(("lively calls", "generated"), parts, strict=True):
        rows = []
        for each in examples(seeds.tolist()):
            shares = each.chain(weights).shares
            is_wrong = ~each.is_right[np.arange(len(shares)), shares.argmax(axis=1)]
            rows += zip(is_wrong, shares.max(axis=1) < attribution.SURE, strict=True)
        wrong, unsure = np.transpose(rows)
        print(
            f"{name}, held out: {wrong.mean():.2%} of {len(wrong)} words go to the wrong one of "
            f"those found; {unsure.mean():.1%} are unsure, and {unsure[wrong].mean():.0%} of those"
        )


if __name__ == "__main__":
    main()
