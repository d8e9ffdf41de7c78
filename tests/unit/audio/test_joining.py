"""Short spans are joined for a model that needs context, and their times are mapped back."""

import math
import re
import threading
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from helpers.audio import RATE, join
from helpers.fake import SENTENCES, FakeModel, say, sentences
from helpers.scoring import words

from asr_runtime import Cancelled
from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.speech import joining
from asr_runtime.audio.speech.spans import Span, SpanCutter
from asr_runtime.models.seam import Attempt
from asr_runtime.pipeline.decoding.timing import place_words
from asr_runtime.text.words import TimedWord


@pytest.fixture
def model():
    model = FakeModel()
    model.info = replace(model.info, joined_seconds=20, overlooks_words=True)
    return model


def texts(result):
    return [segment.text for segment in result.segments]


@pytest.mark.parametrize("seed", range(20))
def test_every_sample_keeps_its_time_through_joining_and_cutting(seed):
    random, spans, frame = np.random.default_rng(seed), [], 0
    for gap, length in random.integers((0, 5), (600, 200), (12, 2)).tolist():
        frame += gap
        # Each sample holds its own place in the recording.
        samples, voiced = np.arange(frame * FRAME, (frame + length) * FRAME), np.ones(length, bool)
        spans.append(
            Span(
                offset=frame * FRAME,
                samples=samples,
                voiced=voiced,
                clear=voiced,
                ends_utterance=True,
            )
        )
        frame += length
    joiner = joining.SpanJoiner(10)
    joined = [whole for span in spans for whole in joiner.feed([span], span.end)]
    joined += joiner.feed([], math.inf)
    assert [piece.offset for whole in joined for piece in whole.pieces] == [s.offset for s in spans]
    for whole in joined:
        assert whole.seconds <= 10
        assert all(b.start - a.end <= joining.LONGEST_PAUSE for a, b in pairwise(whole.pieces))
        for span in (whole, *whole.halves()):
            assert span.end * RATE == pytest.approx(span.samples[-1] + 1)
            for index in random.integers(1, len(span.samples), 5) | 1:
                assert span.time_at(index / RATE) * RATE == pytest.approx(span.samples[index])
                assert span.seconds_at(span.samples[index] / RATE) == pytest.approx(index / RATE)


def test_turns_reach_the_model_together_and_keep_their_times(fake, model):
    audio, spoken = sentences(8, gap=4)
    seen = []
    result = fake.transcribe(
        audio, word_timestamps=True, progress=lambda done, _: seen.append(done)
    )
    assert len(model.calls) == 2
    assert max(call.seconds for call in model.calls) <= 20
    assert (texts(result), result.warnings) == ([text for text, _, _ in spoken], ())
    for segment, (_, start, end) in zip(result.segments, spoken, strict=True):
        assert (segment.start, segment.end) == pytest.approx((start, end), abs=0.2)
        assert segment.ends_utterance
    assert seen == sorted(seen)


def test_progress_never_passes_speech_that_is_still_held_back(fake):
    cancel = threading.Event()
    with pytest.raises(Cancelled) as caught:
        audio = join(sentences(1)[0], 10, sentences(9, gap=4)[0])
        fake.transcribe(audio, cancel=cancel, progress=lambda done, _: done > 5 and cancel.set())
    assert texts(caught.value.transcript)[0] == SENTENCES[0]


def test_a_long_silence_lets_the_text_before_it_out(fake, model):
    fake.transcribe(join(say(SENTENCES[0]), 20, say(SENTENCES[1])))
    assert len(model.calls) == 2


def test_a_turn_that_is_skipped_is_heard_alone_or_gets_a_warning_at_its_time(fake, model):
    def skip(attempt, call):
        return replace(attempt, words=attempt.words[:7] + attempt.words[9:])

    audio = join(say(SENTENCES[0]), 3, say("lazy brown"), 3, say(SENTENCES[1]))
    model.spoil = skip
    assert texts(fake.transcribe(audio)) == [SENTENCES[0], "Lazy brown.", SENTENCES[1]]
    model.spoil = lambda attempt, call: skip(attempt, call) if call.seconds > 3 else Attempt()
    result = fake.transcribe(audio)
    assert texts(result) == SENTENCES[:2]
    (warning,) = result.warnings
    assert "no words were found" in warning
    assert float(warning.split()[0]) == pytest.approx(len(say(SENTENCES[0])) / RATE + 3, abs=0.2)


def test_a_lone_word_is_trimmed(fake, model):
    (segment,) = fake.transcribe(join(2, say("lazy brown"), 2)).segments
    assert words(segment.text) == "lazy brown"
    assert (segment.start, segment.end) == pytest.approx((2, 2.78), abs=0.15)
    assert [call.seconds for call in model.calls] == pytest.approx([0.78], abs=0.15)


def test_a_turn_that_never_gives_words_is_warned_about(fake, model):
    model.spoil = lambda attempt, call: replace(
        attempt, words=attempt.words[:7] * (call.seconds > 3)
    )
    result = fake.transcribe(join(say(SENTENCES[0]), 3, say("brown dog"), 1))
    assert texts(result) == SENTENCES[:1]
    (warning,) = result.warnings
    assert re.fullmatch(
        r"[56]\.\d to [67]\.\d s: no words were found in what may be speech", warning
    )


@pytest.mark.parametrize(("gain", "is_heard"), [(1, True), (0.2, False)])
def test_a_word_that_the_detector_doubts_is_heard_if_it_is_as_loud_as_the_speech(gain, is_heard):
    chances = np.repeat([0.99, 0.0, 0.2, 0.0], [60, 20, 10, 60]).astype(np.float32)
    levels = np.repeat([1, 0, gain, 0], np.array([60, 20, 10, 60]) * FRAME)
    samples = (0.1 * levels * np.sin(np.arange(len(levels)))).astype(np.float32)
    (span,) = SpanCutter((8, 20), 1.5).feed(samples, chances)
    assert (span.speech_end > 90 * FRAME / 16_000 - 0.01) == is_heard


def test_a_pause_stays_before_a_brief_last_word():
    voiced = np.repeat([True, False, True, False], [20, 26, 10, 8])
    samples = np.zeros(len(voiced) * FRAME, np.float32)
    span = Span(offset=0, samples=samples, voiced=voiced, clear=voiced, ends_utterance=True)
    timed = (TimedWord(" said", (), 1, (), 0, 0.6), TimedWord(" no.", (), 1, (), 1.42, 1.5))
    _, last = place_words(Attempt(words=timed), span, are_timed=True).words
    assert (last.start, last.end) == (1.472, 1.792)
