"""Where two hearings differ, and how the words of one are put among those of the other."""

from itertools import pairwise

import numpy as np
import pytest

from asr_runtime.models.seam import Attempt
from asr_runtime.pipeline.decoding.disputes import disputes
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.splice import disputed, splice
from asr_runtime.text.scripts import letters
from asr_runtime.text.words import TimedWord, texts_of


def timed(text):
    """Each place lasts a fifth of a second. Words that _ joins share one, and _ alone is empty."""
    return tuple(
        TimedWord(f" {word}", (0.0,), 0.9, (1,), at / 5, (at + 1) / 5)
        for at, place in enumerate(text.split())
        for word in filter(None, place.split("_"))
    )


def differences(ours, theirs, language="en", windows=((0, 99),)):
    return [*disputes(SpanResult(None, language, Attempt(words=ours)), theirs, windows)]


def text_of(words):
    return "".join(texts_of(words)).strip()


@pytest.mark.parametrize(
    ("ours", "theirs", "phrases"),
    [
        ("In 2021 we left.", "in two_thousand_and_twenty_one we left", []),
        ("Take 15 milligrams.", "take fifty milligrams", [("15", "fifty")]),
        ("Take 15 milligrams.", "take 50 milligrams", [("15", "50")]),
        ("Go to shop dot example dot com now.", "go to _ _ shop.example.com _ _ now", []),
        ("Alright, uh, go on.", "all_right _ go on", []),
        ("It is running at present.", "it is raining a _", [("running at present.", "raining a")]),
        ("It is four four two.", "it is four _ two", [("four four two.", "four two")]),
        ("Well _ yes.", "well then yes", [("", "then")]),
    ],
)
def test_a_dispute_is_a_phrase_that_was_said_differently(ours, theirs, phrases):
    ours, theirs = timed(ours), timed(theirs)
    found = [
        (text_of(ours[own]), text_of(theirs[other])) for own, other in differences(ours, theirs)
    ]
    assert found == phrases


def test_um_is_a_word_in_german_and_only_what_was_heard_again_is_disputed():
    ours = timed("Er kommt um acht zu uns nach Hause.")
    (dispute,) = differences(ours, timed("_ kommt _ acht zu"), "de", [(0.2, 1.0)])
    assert text_of(ours[dispute.own]) == "um"


@pytest.mark.parametrize(
    ("ours", "theirs", "spliced"),
    [
        ("Wee met Ann, at last.", "we met ann at last", "We met Ann, at last."),
        ("We met an, at last.", "we met Ann at last.", "We met Ann, at last."),
        ("We met him, at last.", "We met. Them at last.", "We met them, at last."),
        ("He is the appearance.", "he is the", "He is the."),
        ("Or no doubt.", "_ No doubt.", "No doubt."),
        ("sent it", "Lent it", "lent it"),
        ("_ No.", "Oh, no.", "Oh, no."),
        ("Go. _ _ Stop.", "Go. Not yet. Stop.", "Go. Not yet. Stop."),
        ("We went. _ _", "We went back home.", "We went back home."),
        ("We _ left.", "We all. left", "We all left."),
    ],
)
def test_a_splice_leaves_capitals_and_marks_in_order(ours, theirs, spliced):
    words, theirs = timed(ours), timed(theirs)
    for dispute in reversed(differences(words, theirs)):
        words = splice(words, theirs, dispute)
    assert text_of(words) == spliced


@pytest.mark.parametrize("seed", range(20))
def test_taking_every_dispute_gives_their_words_in_order_of_time(seed):
    random = np.random.default_rng(seed)

    def hearing():
        edges = np.cumsum(random.uniform(0.05, 0.4, 31)).round(3).tolist()
        texts = random.choice([" a", " b,", " c.", " D", " e"], 30).tolist()
        words = (
            TimedWord(t, (0.0,), 0.9, (), *pair)
            for t, pair in zip(texts, pairwise(edges), strict=True)
        )
        return tuple(word for word in words if random.random() < 0.7)

    words, theirs = hearing(), hearing()
    for dispute in reversed(differences(words, theirs)):
        words = splice(words, theirs, dispute)
    assert letters(text_of(words)) == letters(text_of(theirs))
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times)


@pytest.mark.parametrize(
    ("place", "alternatives"),
    [
        (slice(1, 3), [None, "x, y", ""]),
        (slice(1, 1), ["a x, y.", None, None]),
        (slice(0, 0), ["x, y. a", None, None]),
    ],
)
def test_a_phrase_has_one_alternative(place, alternatives):
    assert [
        w.alternative for w in disputed(timed("a, b c."), place, timed("x, y."))
    ] == alternatives
