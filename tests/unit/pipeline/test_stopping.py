"""Whatever stops a call or one of its inputs, what was done is kept."""

import threading

import pytest
import soundfile
from helpers.audio import RATE, join
from helpers.fake import SAMPLE_TEXT, SENTENCES, say, sentences

from asr_runtime import Cancelled
from asr_runtime.apps.cli import transcribe
from asr_runtime.audio.speech.detector import VoiceDetector
from asr_runtime.errors import ModelError


@pytest.fixture(autouse=True)
def no_reader_outlives_its_call(monkeypatch):
    monkeypatch.setattr("asr_runtime.pipeline.running.prefetcher.CLOSING_SECONDS", 60)


def cancelled_at(fake, audio, is_due):
    cancel = threading.Event()
    with pytest.raises(Cancelled) as caught:
        fake.transcribe(audio, cancel=cancel, progress=lambda *at: is_due(*at) and cancel.set())
    return caught.value.transcript


def test_a_cancel_at_the_very_end_keeps_everything(fake):
    audio = join(sentences(3)[0], 3)
    kept = cancelled_at(fake, audio, lambda done, total: done == total)
    assert kept.text == " ".join(SENTENCES[:3])


def test_a_cancel_after_the_last_segment_does_not_lose_it(fake, sample):
    segments = fake.segments(sample, cancel=(cancel := threading.Event()))
    assert next(segments).text == SAMPLE_TEXT
    cancel.set()
    with pytest.raises(Cancelled) as caught:
        next(segments)
    assert caught.value.transcript.text == SAMPLE_TEXT


def test_a_cancel_keeps_speech_whose_language_is_not_decided(fake, model):
    model.language_of = lambda words: {"en": 0.6, "de": 0.4}
    audio = join(say("Brown dog."), 3, say("Lazy fox."), 3, say("Quick dog."), 60)
    kept = cancelled_at(fake, audio, lambda done, _: done > 20)
    assert kept.text == "Brown dog. Lazy fox. Quick dog." == fake.transcribe(audio).text


@pytest.fixture
def failing(model):
    def spoil(attempt, call):
        if "Lazy lazy" in attempt.text:
            raise ModelError("the scores are not finite")
        return attempt

    model.spoil = spoil
    return join(say(SENTENCES[0]), 3, say("Lazy lazy dog."), 3, sentences(40, gap=2)[0])


def test_one_spans_failure_ends_only_its_own_input(fake, model, sample, failing):
    first, failure, third = fake.transcribe_many([sample, failing, sample], on_error="return")
    assert (first.text, type(failure), third.text) == (SAMPLE_TEXT, ModelError, SAMPLE_TEXT)
    assert len(model.calls) < 30
    with pytest.raises(ModelError):
        fake.transcribe(failing)


def test_so_does_a_failure_of_the_voice_detector(fake, sample, monkeypatch):
    def fail_once(*_):
        monkeypatch.setattr(VoiceDetector, "_run", real)
        raise ModelError("a built-in graph failed")

    real = VoiceDetector._run
    monkeypatch.setattr(VoiceDetector, "_run", fail_once)
    failure, second = fake.transcribe_many([sample, sample], on_error="return")
    assert (type(failure), second.text) == (ModelError, SAMPLE_TEXT)


def test_a_folder_run_goes_on_and_keeps_the_text_before_it(fake, sample, failing, tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", failing, RATE)
    soundfile.write(tmp_path / "b.wav", sample, RATE)
    out = tmp_path / "out"
    assert transcribe._run([str(tmp_path), "-o", str(out)]) == 1
    texts = {path.name: path.read_text().strip() for path in out.glob("*.txt*")}
    assert texts == {"a.txt.partial": SENTENCES[0], "b.txt": SAMPLE_TEXT}
    assert "a.wav: the scores are not finite" in capsys.readouterr().err
