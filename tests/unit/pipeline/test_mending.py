"""What is heard a second time: speech that was skipped, and sentences that a cut divides."""

from dataclasses import replace

import pytest
from helpers.audio import RATE, join
from helpers.fake import SENTENCES, say, sentences
from helpers.scoring import words

from asr_runtime.models.seam import Attempt


@pytest.mark.parametrize("skipped", [slice(0, 5), slice(2, 7), slice(7, 14), slice(9, 14)], ids=str)
def test_skipped_speech_is_found_wherever_it_lies(fake, model, skipped):
    def skip(attempt, call):
        kept = attempt.words[: skipped.start] + attempt.words[skipped.stop :]
        return replace(attempt, words=kept) if len(model.calls) == 1 else attempt

    audio, spoken = sentences(2)
    model.spoil = skip
    result = fake.transcribe(audio, word_timestamps=True)
    assert (words(result), result.warnings) == (words(" ".join(SENTENCES[:2])), ())
    assert not any(call.exact for call in model.calls)
    timed = [word for segment in result.segments for word in segment.words]
    assert (timed[0].start, timed[7].start) == pytest.approx((spoken[0][1], spoken[1][1]), abs=0.2)


def test_a_find_that_nobody_could_say_in_that_time_is_not_put_in(fake, model):
    def skip(attempt, call):
        if len(model.calls) == 1:
            return replace(attempt, words=attempt.words[:2] + attempt.words[6:])
        longer = (word._replace(text=f"{word.text}{'thanks' * 4}") for word in attempt.words)
        return replace(attempt, words=tuple(longer))

    model.spoil = skip
    assert "thanks" not in fake.transcribe(say(SENTENCES[0])).text
    assert len(model.calls) > 1


def test_an_unsure_find_is_not_put_in(fake, model):
    def skip(attempt, call):
        if len(model.calls) == 1:
            return replace(attempt, words=attempt.words[:2] + attempt.words[6:])
        return replace(attempt, confidence=0.35)

    model.spoil = skip
    assert len(fake.transcribe(sentences(2)[0]).text.split()) == 10


@pytest.fixture
def hesitant(model):
    """It hears one sentence across a pause, but ends and begins each span as a sentence."""

    def punctuate(attempt, call):
        bare = [word._replace(text=word.text.lower().rstrip(".")) for word in attempt.words]
        bare[0] = bare[0]._replace(text=bare[0].text.title())
        bare[-1] = bare[-1]._replace(text=bare[-1].text + ".", logprobs=(-0.1, model.stop_logprob))
        return replace(attempt, words=tuple(bare))

    model.spoil, model.stop_logprob = punctuate, -2
    return model


def test_a_hesitation_starts_no_false_sentence(fake, hesitant):
    audio = join(say("quick brown fox jumps"), 2, say("over lazy dog"))
    assert fake.transcribe(audio).text == "Quick brown fox jumps over lazy dog."
    assert [s.text for s in fake.segments(audio)] == ["Quick brown fox jumps", "over lazy dog."]


@pytest.mark.parametrize(("pause", "stop_logprob"), [(5, -2), (2, -0.1)])
def test_a_long_pause_or_a_sure_stop_is_left_alone(fake, hesitant, pause, stop_logprob):
    hesitant.stop_logprob = stop_logprob
    result = fake.transcribe(join(say("quick brown fox jumps"), pause, say("over lazy dog")))
    assert (result.text, len(hesitant.calls)) == ("Quick brown fox jumps. Over lazy dog.", 2)


def test_a_word_that_was_lost_at_a_cut_comes_back(fake, hesitant):
    punctuate = hesitant.spoil

    def stop_early(attempt, call):
        is_first = "Quick" in attempt.text
        return punctuate(replace(attempt, words=attempt.words[: -1 if is_first else None]), call)

    hesitant.spoil = stop_early
    first = say("quick brown jumps fox")
    result = fake.transcribe(join(first, 2, say("over lazy dog")), word_timestamps=True)
    assert result.text == "Quick brown jumps fox over lazy dog."
    assert result.segments[0].end == pytest.approx(len(first) / RATE, abs=0.2)


def test_a_cut_that_cannot_be_heard_again_stays_as_it_was(fake, hesitant):
    punctuate = hesitant.spoil
    hesitant.spoil = lambda attempt, call: (
        Attempt() if len(hesitant.calls) > 2 else punctuate(attempt, call)
    )
    result = fake.transcribe(join(say("quick brown fox jumps"), 2, say("over lazy dog")))
    assert result.text == "Quick brown fox jumps. Over lazy dog."


@pytest.mark.parametrize(
    ("before", "after", "heard", "expected"),
    [
        ("So I think", "The cost rose", "So I think that cost rose", "So I think the cost rose"),
        ("Grew by 20%", "In the year", "By twenty percent in the year", "Grew by 20% in the year"),
        ("In the U.S.", "And so on", "In the US and so on", "In the U.S. and so on"),
        (
            "We went to",
            "Paris last year",
            "We went to Paris last year",
            "We went to Paris last year",
        ),
        ("It was over", "Then we left", "It was over. Then we left", "It was over. Then we left"),
    ],
)
def test_mending_doubles_no_word_and_drops_no_sign(fake, model, before, after, heard, expected):
    def spoil(attempt, call):
        text = heard if attempt.words[3:] else before if "Quick" in attempt.text else after
        pairs = zip(attempt.words, text.split(), strict=True)
        return replace(
            attempt, words=tuple(w._replace(text=f" {t}", logprobs=(-1,)) for w, t in pairs)
        )

    model.spoil = spoil
    assert fake.transcribe(join(say("quick brown fox"), 2, say("over lazy dog"))).text == expected
