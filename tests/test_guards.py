"""Invented text, loops, lost speech, and hints that leak."""

import numpy as np
import pytest
from support import (
    RATE,
    SAMPLE_WORDS,
    SENTENCES,
    join,
    noise,
    read,
    say,
    sentences,
    silence,
    wer,
    words,
)

from asr_runtime.decoding.guards import Fault, find_fault
from asr_runtime.decoding.hypothesis import Hypothesis
from asr_runtime.decoding.loops import loop_period, without_loop
from asr_runtime.decoding.rules import Rules
from asr_runtime.pipeline.hearing import Hearing

TIMES = np.arange(5 * RATE) / RATE
NOT_SPEECH = {
    "zeros": silence(5),
    "faint noise": noise(5, 1e-4),
    "loud noise": noise(5, 0.2),
    "mains hum": 0.1 * np.sin(2 * np.pi * 50 * TIMES) + 0.03 * np.sin(2 * np.pi * 150 * TIMES),
    "tone": 0.3 * np.sin(2 * np.pi * 440 * TIMES),
    "clicks": 0.8 * (np.arange(len(TIMES)) % 4000 == 0),
    "chord": sum(0.1 * np.sin(2 * np.pi * hertz * TIMES) for hertz in (262, 330, 392)),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_no_text_from_nothing(recognizer, kind):
    assert recognizer.transcribe(NOT_SPEECH[kind]).segments == ()


def test_no_text_from_animals_machines_or_music(recognizer, speech):
    paths = sorted((speech.folder / "nonspeech").glob("*.ogg"))
    assert [result.text for result in recognizer.transcribe_many(paths)] == [""] * 13


@pytest.mark.parametrize(("name", "most"), [("base", 0), ("moonshine", 2)])
def test_music_seldom_gives_text_wherever_the_detectors_frames_fall(request, name, most, speech):
    music = read(speech.folder / "nonspeech/music-vibe-ace.ogg")[: 14 * RATE]
    shifted = (music[shift:] for shift in range(0, 512, 32))
    results = request.getfixturevalue(name).transcribe_many(shifted)
    assert sum(bool(result.text) for result in results) <= most


def test_single_words_in_loud_noise_are_kept(base):
    for word in ("Yes.", "Stop.", "Next.", "Okay."):
        audio = join(1, say(word), 1)
        audio += noise(len(audio) / RATE, say(word).std() / 10 ** (3 / 20))
        assert base.transcribe(audio, language="en").text, word


@pytest.mark.parametrize("vad", [True, False])
def test_nothing_is_added_after_speech_and_a_real_thank_you_stays(recognizer, sample, vad):
    assert words(recognizer.transcribe(join(sample, 20), vad=vad)) == SAMPLE_WORDS
    assert words(recognizer.transcribe(join(1, say("Thank you."), 1), vad=vad)) == "thank you"


def test_real_repeats_stay(recognizer, sample):
    assert (
        words(recognizer.transcribe(join(0.3, say("No, no, no, no, no."), 0.3))).split()
        == ["no"] * 5
    )
    result = recognizer.transcribe(join(*[sample, 0.3] * 4))
    assert (words(result), result.warnings) == (" ".join([SAMPLE_WORDS] * 4), ())


def test_noise_between_speech_starts_no_loop(tiny):
    audio, spoken = sentences(3)
    said = " ".join(text for text, _, _ in spoken * 2)
    assert wer([said], [tiny.transcribe(join(audio, noise(40, 0.05), audio))]) < 5


def test_a_loop_is_caught_while_it_forms_and_trimmed():
    tokens = (1, 2, 3, *(7, 8, 9, 10) * 20)
    caught = next(n for n in range(len(tokens)) if loop_period(Hypothesis(tokens=tokens[:n])))
    assert caught == 3 + 20
    assert without_loop(Hypothesis(tokens=tokens[:caught])).tokens == (1, 2, 3, 7, 8, 9, 10)


@pytest.mark.parametrize(
    ("text", "logprob", "per_word", "fault"),
    [
        ("just enough words", -0.2, [0.5, 0.5, 0.5], None),
        ("just enough words", -1.2, [0.5, 0.5, 0.5], Fault.UNSURE),
        ("skipped a sentence", -0.2, [0.5, 4.0, 0.5], Fault.TOO_SHORT),
        ("word " * 60, -0.2, [0.05] * 60, Fault.TOO_LONG),
    ],
)
def test_faults(text, logprob, per_word, fault):
    hypothesis = Hypothesis(logprobs=(logprob,), ended=True)
    assert find_fault(hypothesis, text, 5, list(zip(text.split(), per_word, strict=True))) is fault


@pytest.fixture
def stuck(monkeypatch):
    """Makes searches stick on their third token wherever the given condition holds."""
    attempts, attempt, choices = [], Hearing.attempt, Rules.choices

    def install(condition):
        def spy(self, language, width, **hints):
            attempts.append((self.window.exact, width, round(self.span.seconds)))
            return attempt(self, language, width, **hints)

        def stick(self, hypothesis, step, row, count):
            if len(hypothesis.tokens) >= 3 and condition(*attempts[-1]):
                step.logits[row, hypothesis.tokens[2]] = step.logits[row].max() + 30
            return choices(self, hypothesis, step, row, count)

        monkeypatch.setattr(Hearing, "attempt", spy)
        monkeypatch.setattr(Rules, "choices", stick)
        return attempts

    return install


def test_retries_come_in_a_fixed_order(tiny, stuck):
    audio, spoken = sentences(2)
    attempts = stuck(lambda exact, width, seconds: seconds > 5)
    result = tiny.transcribe(audio, language="en")
    assert [attempt[:2] for attempt in attempts] == [
        (False, 1),
        (True, 1),
        (True, 5),
        (False, 1),
        (False, 1),
    ]
    assert [words(segment.text) for segment in result.segments] == [words(t) for t, _, _ in spoken]
    assert not any(segment.doubtful for segment in result.segments)


def test_what_still_fails_is_kept_as_doubtful(moonshine, sample, stuck):
    stuck(lambda *attempt: True)
    result = moonshine.transcribe(sample[: round(2.9 * RATE)])
    assert (result.text, result.segments[0].doubtful) == ("The quick brown", True)
    assert "repeat" in result.warnings[0]


def test_nothing_is_cut_off(recognizer):
    audio, _ = sentences(13, gap=0.2)
    assert words(recognizer.transcribe(join(audio, say("The last word is elephant.")))).endswith(
        "elephant"
    )
    assert wer([SENTENCES[1]], [recognizer.transcribe(say(SENTENCES[1], 1.6))]) < 25


def test_the_token_limit_leads_to_a_split(moonshine, monkeypatch):
    monkeypatch.setattr(moonshine._model.family, "max_tokens", 30)
    audio, spoken = sentences(5)
    result = moonshine.transcribe(audio)
    assert (words(result), result.warnings) == (words(" ".join(t for t, _, _ in spoken)), ())


def test_one_span_does_not_set_the_style_of_the_next(base):
    audio = join(sentences(6)[0], 2)[: 1280 * 256]
    mumble = join(say("and so um like we just kind of went there you know and then"), 3)[
        : 400 * 256
    ]
    alone, after = base.transcribe(audio), base.transcribe(join(mumble, audio))
    assert after.text.endswith(alone.text)
    assert alone.text.count(".") == 6


def test_a_prompt_sets_the_spelling_in_every_span(base):
    audio = join(*[say("Yesterday I spoke with Katherine about the garden."), 3] * 2)
    assert "Kathryn" not in base.transcribe(audio).text
    assert base.transcribe(audio, prompt="A message from Kathryn.").text.count("Kathryn") == 2


@pytest.mark.parametrize("vad", [True, False])
def test_a_prompt_never_leaks_or_swallows_speech(base, sample, vad):
    prompt = "Glossary: Kubernetes, PostgreSQL, Terraform. " * 3
    assert base.transcribe(noise(3, 0.01), prompt=prompt, vad=vad).text == ""
    for prompt in (prompt, "The quick brown fox", "The quick brown fox jumps over the lazy dog."):  # noqa: B020
        assert words(base.transcribe(sample, prompt=prompt, vad=vad)) == SAMPLE_WORDS


def test_a_long_prompt_is_shortened_with_a_warning(base):
    result = base.transcribe(say("Thank you."), prompt=" ".join(SENTENCES * 9))
    assert words(result) == "thank you"
    assert "prompt's last 223 tokens" in result.warnings[0]
