"""Where segments and words land in time."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from helpers.audio import RATE, join
from helpers.fake import SENTENCES, say, sentences


@pytest.mark.parametrize("vad", [True, False])
def test_times_lie_on_the_speech(fake, vad):
    one, two = say(SENTENCES[0]), say(SENTENCES[1])
    result = fake.transcribe(join(7, one, 12, two, 1), vad=vad, word_timestamps=True)
    edges = np.cumsum([7, len(one) / RATE, 12, len(two) / RATE])
    assert [t for s in result.segments for t in (s.start, s.end)] == pytest.approx(edges, abs=0.2)
    for segment in result.segments:
        assert "".join(word.text for word in segment.words) == segment.text
        assert all(word.start < word.end and 0 < word.probability <= 1 for word in segment.words)
        assert all(a.end <= b.start and b.text[0] == " " for a, b in pairwise(segment.words))


@pytest.mark.parametrize("times_words", [True, False])
def test_segments_are_sentences_whether_or_not_the_model_times_words(model, request, times_words):
    def untimed(attempt, call):
        return replace(attempt, words=tuple(w._replace(start=0, end=0) for w in attempt.words))

    if not times_words:
        model.info, model.spoil = replace(model.info, times_words=False), untimed
    audio, spoken = sentences(9)
    segments = request.getfixturevalue("fake").transcribe(audio).segments
    assert [segment.text for segment in segments] == [text for text, _, _ in spoken]
    for segment, (_, start, end) in zip(segments, spoken, strict=True):
        assert (segment.start, segment.end) == pytest.approx((start, end), abs=0.2)


def test_a_long_pause_ends_a_segment_in_mid_sentence(fake, model):
    def unpunctuated(attempt, call):
        bare = (word._replace(text=word.text.lower().rstrip(".")) for word in attempt.words)
        return replace(attempt, words=tuple(bare))

    model.spoil = unpunctuated
    one, two, three = map(say, SENTENCES[:3])
    segments = fake.transcribe(join(one, 0.5, two, 1.2, three)).segments
    assert [len(segment.text.split()) for segment in segments] == [14, 7]
    assert [segment.ends_utterance for segment in segments] == [True, True]


def test_the_silence_put_before_a_lone_word_does_not_move_it(fake, model):
    (segment,) = fake.transcribe(say("brown dog")).segments
    assert model.calls[0].seconds > 1.2
    assert (segment.start, segment.end) == pytest.approx((0, 0.96), abs=0.15)
