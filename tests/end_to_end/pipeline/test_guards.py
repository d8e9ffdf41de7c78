"""Invented text, loops, lost speech, and hints that leak."""

import pytest
from helpers.audio import RATE, join, noise, read
from helpers.models import model_of
from helpers.scoring import wer, words
from helpers.speech import SAMPLE_WORDS, SENTENCES, say, sentences

from asr_runtime.models.seq2seq.rules import Rules

APART = 19.2  # Seconds of silence across which spans are not joined.


def test_no_text_from_animals_machines_or_music(recognizer, speech):
    paths = sorted((speech.folder / "nonspeech").glob("*.ogg"))
    assert [result.text for result in recognizer.transcribe_many(paths)] == [""] * 13


@pytest.mark.parametrize(("name", "most"), [("base", 0), ("moonshine", 2)])
def test_music_seldom_gives_text_wherever_the_detectors_frames_fall(
    request, monkeypatch, name, most, speech
):
    music = read(speech.folder / "nonspeech/music-vibe-ace.ogg")[: 14 * RATE]

    def offsets_with_text():
        shifted = (music[shift:] for shift in range(0, 512, 32))
        return sum(bool(r.text) for r in request.getfixturevalue(name).transcribe_many(shifted))

    assert offsets_with_text() <= most
    monkeypatch.setattr("asr_runtime.pipeline.decoding.no_speech.is_noise", lambda *_: False)
    assert offsets_with_text() > most, "it is the guard that keeps this music out"


def test_single_words_in_loud_noise_are_kept(base):
    for word in ("Yes.", "Stop.", "Next.", "Okay."):
        audio = join(1, say(word), 1)
        audio += noise(len(audio) / RATE, say(word).std() / 10 ** (3 / 20))
        assert words(base.transcribe(audio, language="en")) == words(word)


def test_nothing_is_added_after_speech_and_a_real_thank_you_stays(recognizer, sample):
    for vad in (True, False):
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


def test_nothing_is_cut_off(recognizer):
    audio, _ = sentences(13, gap=0.2)
    assert words(recognizer.transcribe(join(audio, say("The last word is elephant.")))).endswith(
        "elephant"
    )
    assert wer([SENTENCES[1]], [recognizer.transcribe(say(SENTENCES[1], 1.6))]) < 25


def test_a_search_that_sticks_is_trimmed_and_marked(tiny, sample, monkeypatch):
    choices = Rules.choices

    def stick(self, hypothesis, step, row, count):
        if len(hypothesis.tokens) >= 3:
            step.logits[row, hypothesis.tokens[2]] = step.logits[row].max() + 30
        return choices(self, hypothesis, step, row, count)

    monkeypatch.setattr(Rules, "choices", stick)
    result = tiny.transcribe(sample[: round(2.9 * RATE)])
    assert (result.text, result.segments[0].doubtful) == ("The quick brown", True)
    assert "repeat" in result.warnings[0]


def test_the_token_limit_leads_to_a_split(base, monkeypatch):
    monkeypatch.setattr(model_of(base).family, "max_tokens", 33)
    audio, spoken = sentences(5)
    result = base.transcribe(audio, language="en")
    assert (words(result), result.warnings) == (words(" ".join(t for t, _, _ in spoken)), ())


def test_one_span_does_not_set_the_style_of_the_next(base):
    audio = join(sentences(6)[0], 2)[: 1280 * 256]
    mumble = join(say("and so um like we just kind of went there you know and then"), 3)[
        : 400 * 256
    ]
    alone, after = base.transcribe(audio), base.transcribe(join(mumble, APART, audio))
    assert after.text.endswith(alone.text)
    assert alone.text.count(".") == base.transcribe(join(mumble, audio)).text.count(".") == 6


def test_a_prompt_sets_the_spelling_in_every_span(base):
    audio = join(*[say("Yesterday I spoke with Katherine about the garden."), APART] * 2)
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
