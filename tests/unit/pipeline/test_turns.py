"""Where a live turn ends by its words, and how finals meet at a pause."""

import math
from dataclasses import replace

import numpy as np
import pytest
from helpers.audio import RATE, join
from helpers.fake import say
from helpers.streams import finals, play

from asr_runtime import AsrError, Partial, Segment
from asr_runtime.models.seam import Attempt
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.live.context import new_words
from asr_runtime.pipeline.live.transcripts import joined_up
from asr_runtime.pipeline.live.turns import Ending, ending_of, without_false_stop
from asr_runtime.text.digits import after_digits, digits_of
from asr_runtime.text.words import TimedWord, texts_of


def words_of(text, stop=0.95):
    return tuple(TimedWord(f" {word}", (math.log(stop),), 0.9, ()) for word in text.split())


def result_of(text, stop=0.95, language="en"):
    return SpanResult(None, language, attempt=Attempt(words=words_of(text, stop)))


@pytest.mark.parametrize(
    ("text", "stop", "ending"),
    [
        ("What can I help you with?", 0.7, Ending.COMPLETE),
        ("Can you send me a new one?", 0.9, Ending.COMPLETE),
        ("Hi, I lost my card.", 0.9, Ending.COMPLETE),
        ("It costs $135.", 0.9, Ending.COMPLETE),
        ("I would love to.", 0.9, Ending.COMPLETE),
        ("No, thank you.", 0.4, Ending.COMPLETE),
        ("Mm-hmm.", 0.4, Ending.COMPLETE),
        ("Savings", 1, Ending.BRIEF),
        ("Here you strike.", 0.6, Ending.UNCLEAR),
        ("Book a flight, too?", 0.9, Ending.UNCLEAR),
        ("Hello.", 0.9, Ending.UNCLEAR),
        ("Hi, my name is Jo Smith.", 0.9, Ending.UNFINISHED),
        ("I would like to.", 0.6, Ending.UNFINISHED),
        ("Send it to my.", 0.9, Ending.UNFINISHED),
        ("I think that, um.", 0.9, Ending.UNFINISHED),
        ("Yesterday I went", 1, Ending.UNFINISHED),
        ("Milk, eggs,", 1, Ending.UNFINISHED),
        ("It was late...", 0.9, Ending.UNFINISHED),
        ("My number is 415-555.", 0.9, Ending.UNFINISHED),
        ("Is it four one?", 0.9, Ending.UNFINISHED),
        ("It is spelt S-M-I.", 0.9, Ending.UNFINISHED),
    ],
)
def test_the_last_words_say_how_long_to_wait(text, stop, ending):
    assert ending_of(result_of(text, stop)) is ending


@pytest.mark.parametrize(
    ("text", "language", "keeps"),
    [
        ("Of the.", "en", False),
        ("Weil.", "de", False),
        ("Plan A.", "en", True),
        ("Da kommt er.", "de", True),
        ("Er kam um.", "de", True),
        ("Meu tio tem um.", "pt", True),
    ],
)
def test_a_full_stop_is_dropped_only_where_no_sentence_can_end(text, language, keeps):
    assert without_false_stop(result_of(text, 0.9, language)).attempt.text.endswith(".") == keeps


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("It's 415-555-1212.", "555-1212."),
        ("It's 41555 now", "55 now"),
        ("It's four one five, two", "two"),
        ("It's forty-one five.", ""),
        ("It's 451-555", None),
        ("It's 41", None),
    ],
)
def test_known_digits_are_taken_off_however_they_are_written(text, rest):
    found = after_digits(digits_of(words_of("four 15")), words_of(text))
    assert (found if found is None else "".join(texts_of(found)).strip()) == rest


def test_a_final_in_lower_case_takes_back_the_full_stop_before_it():
    texts = ["Do not move.", "him, Dr.", "who?", "no.", "Go.", "iPhones sell.", "later"]
    said = [Segment(start=at, end=at + 0.5, text=text) for at, text in enumerate(texts)]
    said[-1] = replace(said[-1], start=20, end=21)
    assert [segment.text for segment in joined_up(said)] == ["Do not move", *texts[1:]]


@pytest.mark.parametrize(
    ("known", "heard", "new"),
    [
        ("to move.", "to:-1:-.5 move:-.5:.1 him:.6:.8", "him"),
        ("nice day.", "nice:-.6:-.2 day.:-.2:.5", ""),
        ("such as", "such:-.5:0 as:.4:.7 wine:.7:1", "wine"),
        ("to show", "to:-.7:-.5 show:-.5:-.3 you:-.3:-.1 this:.7:1", "you this"),
        ("very very", "very:-1:-.6 very:-.6:-.1 very:.6:1", "very"),
        ("Hi.", "Hi,:-.5:0 my:.6:.8", "My"),
    ],
)
def test_no_word_is_lost_or_doubled_at_a_cut(known, heard, new):
    """Each is heard with its start and end, in seconds from the cut."""
    timed = (word.split(":") for word in heard.split())
    words = tuple(TimedWord(f" {text}", (), 1, (), float(a), float(b)) for text, a, b in timed)
    assert "".join(texts_of(new_words(words, words_of(known), 0, 0.58))).strip() == new


@pytest.fixture
def leaning(model):
    """The model hears "over" as "the", and "fox" as a group of digits."""

    def spoil(attempt, call):
        texts = {"over": " the", "fox": " 415"}
        heard = (
            w._replace(text=texts.get(w.text.strip(" .").lower(), w.text)) for w in attempt.words
        )
        return replace(attempt, words=tuple(heard))

    model.spoil = spoil


@pytest.mark.usefixtures("leaning")
@pytest.mark.parametrize(
    ("text", "wait"), [("Quick brown dog", 0.4), ("Dog jumps over", 2), ("Quick brown fox", 2)]
)
def test_a_turn_ends_as_late_as_its_words_ask(fake, text, wait):
    *_, (at, segment) = play(fake.stream(turn_end="words"), join(say(text), 3), 512)
    assert segment.ends_utterance
    assert at - len(say(text)) / RATE == pytest.approx(wait, abs=0.09)


@pytest.mark.usefixtures("leaning")
def test_a_pause_for_thought_stays_within_one_final_whatever_the_blocks(fake):
    parts = [say("Dog jumps over"), 1.5, say("quick brown dog"), 0.45, say("Lazy dog over"), 2.3]
    audio, results = join(*parts, say("Brown fox")), []
    for size in (300, 7000, len(audio)):
        timed = play(fake.stream(turn_end="words", word_timestamps=True), audio, size)
        results.append(finals(timed))
        shown = [len((e.stable + e.tentative).split()) for _, e in timed if isinstance(e, Partial)]
        assert size > 300 or shown[: shown.index(6)] == sorted(shown[: shown.index(6)])
    assert results[0] == results[1] == results[2]
    turns = " ".join(s.text + " |" * s.ends_utterance for s in results[0]).lower()
    assert turns == "dog jumps the quick brown dog. | lazy dog the | brown 415 |"
    (quick,) = (word for segment in results[0] for word in segment.words if "uick" in word.text)
    assert quick.start == pytest.approx(len(join(*parts[:2])) / RATE, abs=0.1)


@pytest.mark.usefixtures("leaning")
def test_a_turn_that_never_seems_finished_still_gives_finals(fake, model):
    stream = fake.stream(turn_end="words", partials=False)
    timed = play(stream, np.tile(join(say("Quick fox"), 1), 40), RATE)
    assert " ".join(segment.text for segment in finals(timed)).count("415") == 40
    assert [segment.ends_utterance for segment in finals(timed)].count(True) == 1
    assert max(call.seconds for call in model.calls) <= model.info.span_seconds[1]


def test_words_need_a_pause(fake):
    for keywords in ({"turn_end": "semantic"}, {"turn_end": "words", "pause": None}):
        with pytest.raises(AsrError, match="turn_end"):
            fake.stream(**keywords)
