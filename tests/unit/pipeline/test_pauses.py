"""Pauses are shortened before a model hears them, and its words keep the recording's times."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers.audio import RATE
from helpers.fake import SENTENCES, FakeModel, say, transcriber_of

from asr_runtime.audio.conditioner import FRAME, FRAME_SECONDS
from asr_runtime.audio.speech.joining import join
from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt, DecodeRequest
from asr_runtime.options import Options
from asr_runtime.pipeline.decoding.pauses import MARGIN, frames_to_hear, in_full_time, shortened
from asr_runtime.text.words import TimedWord

LATE_ENDING = {" Good": (0.1, 0.4), " day.": (0.6, 0.95)}


def transcribe(samples, *, shortens, **options):
    model = FakeModel("moonshine-tiny", cores=1)
    model.info = replace(model.info, shortens_pauses=shortens, batch_size=1)
    options = Options(word_timestamps=True, **options)
    (transcription,) = (t.result() for t in transcriber_of(model).transcribe([samples], options))
    return [w for s in transcription.segments for w in s.words], model.calls[0].seconds


def test_the_model_hears_less_and_every_word_keeps_its_time():
    samples = np.concatenate([np.pad(say(text), (0, RATE)) for text in SENTENCES[:3]])
    (whole, all_heard), (words, heard) = (transcribe(samples, shortens=s) for s in (False, True))
    assert heard < all_heard - 1
    assert [w.text for w in words] == [w.text for w in whole]
    assert len(words) == 21
    for word, expected in zip(words, whole, strict=True):
        assert (word.start, word.end) == pytest.approx((expected.start, expected.end), abs=0.01)
    assert transcribe(samples, shortens=True, exact_window=True)[1] == all_heard


def span_of(voiced, levels):
    samples = np.random.default_rng(0).normal(size=len(levels) * FRAME) * np.repeat(levels, FRAME)
    return Span(offset=0, samples=samples, voiced=voiced, clear=voiced, ends_utterance=True)


def test_the_edges_stay_and_so_does_a_sound_that_the_detector_missed():
    voiced = np.repeat([False, True, False, True, False], [20, 10, 60, 10, 20])
    levels = np.where(voiced, 0.1, 0.001)
    levels[58:62] = 0.03
    left_out = np.flatnonzero(~frames_to_hear(span_of(voiced, levels)))
    assert [*left_out] == [*range(30 + MARGIN, 58 - MARGIN), *range(62 + MARGIN, 90 - MARGIN)]


@pytest.mark.parametrize("size", [0, 1, 5 * FRAME + 1])
def test_a_span_that_ends_within_a_frame_can_be_heard_twice(size):
    frames = -(-size // FRAME)
    span = span_of(np.ones(frames, bool), np.ones(frames))
    twice = join([replace(span, samples=span.samples[:size])] * 2)
    assert len(shortened(twice.samples, frames_to_hear(twice))) == 2 * size


@pytest.mark.parametrize(
    ("heard", "said"),
    [((10, 22), (10, 22)), ((18, 30), (68, 80)), ((5, 40), (5, 90)), ((22, 45), (72, 95))],
    ids=["its end strays", "its start strays", "a number with a pause", "past the end"],
)
def test_times_are_mapped_across_a_cut_in_both_directions(heard, said):
    def word(frames):
        return TimedWord(" a", (0.0,), 1.0, (1,), *(frame * FRAME_SECONDS for frame in frames))

    requests = []
    model = SimpleNamespace(decode=lambda r: requests.append(r) or Attempt(words=(word(heard),)))
    with in_full_time(nullcontext(model), np.repeat([True, False, True], [20, 50, 20])) as encoded:
        asked = DecodeRequest(prefix=[word((3, 75))], resumes_at=80 * FRAME_SECONDS)
        (found,) = encoded.decode(asked).words
    assert (found.start, found.end) == pytest.approx(word(said)[4:6])
    assert requests[0].resumes_at == pytest.approx(30 * FRAME_SECONDS)
    assert requests[0].prefix[0][4:6] == pytest.approx(word((3, 25))[4:6])


def test_a_sentences_last_word_stays_before_the_pause_however_late_it_is_written():
    said = [TimedWord(text, (0.0,), 1.0, (1,), *at) for text, at in LATE_ENDING.items()]
    model = SimpleNamespace(decode=lambda _: Attempt(words=tuple(said)))
    with in_full_time(nullcontext(model), np.repeat([True, False, True], [20, 50, 20])) as encoded:
        assert [*encoded.decode(DecodeRequest()).words] == said
