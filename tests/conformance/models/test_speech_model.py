"""What the pipeline may rely on: every model in every graph contract, through the seam alone."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import fake
from helpers.audio import RATE, SAMPLE
from helpers.fake import FakeModel
from helpers.models import TARGETS, WHISPERS
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import Recognizer
from asr_runtime.models.hotwords import build_context_graph
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.transcript.words import split_words

MODELS = [
    ("fake", ""),
    *WHISPERS,
    ("whisper-base", "cpu"),
    ("moonshine", "cpu"),
    ("parakeet", "cpu", "int8"),
    ("granite", "cpu", "int8"),
]


@pytest.fixture(scope="module", params=MODELS, ids="-".join)
def model(request, load):
    return FakeModel() if request.param[0] == "fake" else load(*request.param)


@pytest.fixture(scope="module")
def lead_in(model):
    """Seconds of silence before the sample, whose first 70 ms are a word. Granite can miss that."""
    return 0.2 if model.info.family == "Granite" else 0.0


@pytest.fixture(scope="module")
def audio(sample, lead_in):
    return np.pad(sample, (round(lead_in * RATE), 0))


@pytest.fixture(scope="module")
def span(model, audio):
    with model.encode(audio, beam_size=3) as encoded:
        yield encoded


def decode(span, **request):
    return span.decode(DecodeRequest(language="en", **request))


def spelt(attempt):
    return [(word.text, word.spelling) for word in attempt.words]


def test_a_span_gives_its_words_in_time(model, span, lead_in):
    attempt = decode(span)
    assert words(attempt.text) in (SAMPLE_WORDS, fake.SAMPLE_WORDS)
    assert (attempt.fault, 0.7 < attempt.confidence <= 1) == (None, True)
    assert all(w.text[0] == " " and 0 < w.certainty <= 1 and w.logprobs for w in attempt.words)
    times = [time for word in attempt.words for time in (word.start, word.end)]
    if not model.info.times_words:
        assert not any(times)
        return
    middles = {words(word.text): (word.start + word.end) / 2 for word in attempt.words}
    for text, (start, end) in fake.PLACES.items():
        assert start - 0.2 < middles[text] - lead_in < end + 0.2, text
    assert np.diff(times).min() > -0.01


def test_beams_and_hotwords_keep_clear_speech(model, span):
    hotwords = build_context_graph(["fox", "Brennick"], model.info.vocabulary)
    assert words(decode(span, beam_size=3, hotwords=hotwords).text) == words(decode(span).text)


def test_a_draft_changes_nothing_and_a_prefix_is_left_out(span):
    whole = decode(span)
    for draft in (whole.words, whole.words[:4] + whole.words[:2], whole.words[::-1]):
        assert spelt(decode(span, draft=draft)) == spelt(whole)
    rest = decode(span, prefix=whole.words[:3], draft=whole.words[3:5])
    assert spelt(rest) == spelt(whole)[3:]
    assert rest.words[0].start >= whole.words[2].end - 0.01


@pytest.mark.parametrize("count", [1, 3, 6])
def test_a_search_resumes_where_its_prefix_ends(span, count):
    whole = decode(span)
    prefix, known = whole.words[:count], whole.words[count - 1].end
    rest = decode(span, prefix=prefix, resumes_at=known)
    assert words(rest.text) == words("".join(word.text for word in whole.words[count:]))
    assert all(known - 0.01 <= word.start <= word.end for word in rest.words)
    assert decode(span, prefix=whole.words, resumes_at=whole.words[-1].end).words == ()


def test_given_text_is_timed_where_its_info_says_so(model, span, lead_in):
    assert hasattr(span, "aligner") == model.info.aligns_text
    if not model.info.aligns_text:
        return
    for text in (SAMPLE_WORDS, "THE QUICK, brown fox \u2014 jumps over the lazy dog!"):
        aligned = span.aligner().align(split_words(text))
        assert "".join(word.text for word in aligned) == text
        assert min(word.certainty for word in aligned) > 0.5
        middles = {words(word.text).split()[-1]: (word.start + word.end) / 2 for word in aligned}
        for word, (start, end) in fake.PLACES.items():
            assert start < middles[word] - lead_in < end, word
    wrong = span.aligner().align(split_words(SAMPLE_WORDS.replace("fox", "cat")))
    assert [word.text for word in wrong if word.certainty < 0.1] == [" cat"]


def test_only_a_model_that_keeps_state_can_follow(model):
    assert hasattr(model, "follow") == model.info.keeps_state


@pytest.mark.parametrize("target", TARGETS)
def test_following_gives_the_words_of_encoding_afresh(load, sample, target):
    def heard(model, samples):
        with model.encode(samples) as span:
            return spelt(decode(span))

    model, found = load("random-moonshine-streaming", target), set()
    assert model.info.keeps_state
    # Each stream's audio grows, and then gives way to other audio.
    clips = [sample[:9000], sample[:20_001], sample[:30_000], sample[7001:30_000]]
    with model.follow() as one, model.follow() as other:
        for clip in clips:
            for following, samples in ((one, clip), (other, -clip)):
                expected = heard(model, samples)
                assert heard(following, samples) == expected
                found.add(tuple(expected))
    assert len(found) > len(clips)


@pytest.mark.parametrize(
    "name",
    [
        "whisper-tiny",
        "random-moonshine",
        "random-moonshine-streaming",
        "random-tdt",
        "random-granite",
    ],
)
def test_a_cached_start_does_not_import_onnx(graphs, name):
    script = (
        "import sys, asr_runtime; asr_runtime.Recognizer(sys.argv[1]).transcribe(sys.argv[2]);"
        "print('onnx' in sys.modules)"
    )
    source = graphs(name, "checkpoint")["model"]
    Recognizer(str(source)).transcribe(SAMPLE)
    command = [sys.executable, "-c", script, str(source), SAMPLE]
    assert subprocess.check_output(command, text=True).strip() == "False"


def test_it_answers_about_language_and_speech_as_its_info_says(model, span):
    assert (span.no_speech_prob() or 0) < 0.1
    if model.info.detects_language:
        probs = span.language_probs(["de", "en"])
        assert (list(probs), sum(probs.values())) == (["de", "en"], pytest.approx(1, abs=1e-4))
        assert probs["en"] > 0.95


def test_an_abandoned_search_leaves_the_span_usable(span):
    expected = decode(span)
    with pytest.raises(ZeroDivisionError):
        decode(span, check=lambda: 1 / 0)
    assert spelt(decode(span)) == spelt(expected)


def test_an_exact_span_says_so(model, span, audio):
    with model.encode(audio, exact=True) as again:
        attempt = decode(again)
    assert (attempt.exact, words(attempt.text)) == (True, words(decode(span).text))


@pytest.mark.parametrize(
    "model",
    [which for which in MODELS if which[1:] in [("",), ("cpu",), ("cuda",)]],
    ids="-".join,
    indirect=True,
)
def test_a_batch_gives_each_span_its_own_words_while_others_come_and_go(model, sample):
    clips = [sample[: round(seconds * RATE)] for seconds in (1.05, 2.9, 1.95, 1.5, 2.9)]
    expected, found, running = [], {}, {}
    for clip in clips:
        with model.encode(clip) as span:
            expected.append((spelt(decode(span)), span.no_speech_prob() or 0))

    waiting = list(enumerate(clips))
    with model.start_batch() as batch:
        while waiting or running:
            while waiting and len(running) < model.info.batch_size:
                number, clip = waiting.pop(0)
                span = batch.encode(clip)
                running[number] = span, span.begin(DecodeRequest(language="en"))
            batch.step()
            for number in [number for number in running if running[number][1].done()]:
                span, attempt = running.pop(number)
                no_speech = pytest.approx(span.no_speech_prob() or 0, abs=1e-4)
                found[number] = spelt(attempt.result()), no_speech
                span.close()
    assert [found[number] for number in range(len(clips))] == expected
