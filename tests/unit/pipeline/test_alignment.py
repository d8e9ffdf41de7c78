"""Given text is timed by what the fake model hears, and by words that are written out as heard."""

import random
import re
import threading
from dataclasses import replace
from itertools import pairwise

import pytest
import soundfile
import srt
from helpers.audio import RATE, join
from helpers.commands import assert_one_line, run
from helpers.fake import SENTENCES, say

from asr_runtime import AsrError, Cancelled, Segment, Transcript
from asr_runtime.pipeline.aligning.hearing import HeardWord
from asr_runtime.pipeline.aligning.result import aligned
from asr_runtime.pipeline.aligning.script import read_script
from asr_runtime.transcript.writers.limits import Limits

WORD = 0.4  # Seconds.
SPEECH = "the weather is cold in the mountains _ _ please send the report to my office before lunch"
FIRST = "The weather is cold in the mountains."
SECOND = "Please send the report to my office before lunch."
ASIDE = "The dog is in the garden, and nobody wants to send the children out to play with it."


def timed(text, speech=SPEECH):
    """The nth word of the speech begins at n + 1 times WORD. An underscore is silence."""
    said = [*enumerate(speech.split(), 1)]
    heard = [HeardWord(word, n * WORD, (n + 1) * WORD, 0.9) for n, word in said if word != "_"]
    return aligned(
        read_script(text), heard, Transcript(duration=(len(said) + 2) * WORD, language="en")
    )


def words_of(transcript):
    return [word for segment in transcript.segments for word in segment.words]


def outline(transcript):
    """The number of each word's place in the speech, or None if it is doubtful."""
    return [None if word.doubtful else round(word.start / WORD) for word in words_of(transcript)]


def test_the_words_stay_as_typed_and_get_their_times():
    text = '"THE weather — is cold, in the\nmountains!" Please send\u00a0the report to my office'
    result = timed(f"{text} ... before lunch ?")
    assert result.text == text.replace("\n", " ") + " ... before lunch ?"
    assert outline(result) == [*range(1, 8), *range(10, 19)]
    assert [(s.start, s.end, s.ends_utterance) for s in result.segments] == [
        (0.4, 3.2, True),
        (4.0, 7.6, True),
    ]
    assert result.warnings == ()


@pytest.mark.parametrize("place", range(3))
def test_a_paragraph_that_was_skipped_is_doubtful_and_moves_nothing(place):
    paragraphs, expected = [FIRST, SECOND], [[*range(1, 8)], [*range(10, 19)]]
    paragraphs.insert(place, ASIDE)
    expected.insert(place, [None] * len(ASIDE.split()))
    result = timed("\n\n".join(paragraphs))
    assert outline(result) == [number for part in expected for number in part]
    assert result.to("txt") == "\n\n".join(paragraphs) + "\n"
    assert [segment.doubtful for segment in result.segments] == [at == place for at in range(3)]
    assert all(a.end <= b.start for a, b in pairwise(words_of(result)))
    (warning,) = result.warnings
    assert "18 words of the text were not found, from 'The dog is in the'" in warning


def test_a_paragraph_that_was_improvised_moves_nothing():
    result = timed(f"{FIRST} {SECOND}", SPEECH.replace("_ _", f"_ _ {ASIDE} _ _"))
    assert outline(result) == [*range(1, 8), *range(30, 39)]
    assert result.warnings == (
        "4.0 to 11.2 s: speech that is not in the text, from 'The dog is in the'",
    )


def test_a_short_sentence_between_an_improvised_passage_and_a_skipped_one_is_found():
    result = timed(
        f"{FIRST} It cost twenty five then. {ASIDE} {FIRST}", f"{SPEECH} it cost 25 then {FIRST}"
    )
    assert [(s.start, s.doubtful) for s in result.segments[1:]] == [
        (7.6, False),
        (9.2, True),
        (9.2, False),
    ]


def test_a_figure_that_was_heard_does_not_vouch_for_a_passage():
    result = timed(f"It cost twenty five {ASIDE[:-1]} {SECOND}", f"it cost 25 {SECOND}")
    assert all(word.doubtful for word in words_of(result)[4:22])


def test_a_misheard_word_beside_a_missing_passage_keeps_its_time():
    result = timed(f"My Own Talk\n\nA {FIRST[4:]}\n\n{ASIDE}\n\nKindly {SECOND[7:]}")
    times = {word.text: word.start for word in words_of(result)}
    assert (times["A"], times["Kindly"]) == (0.4, 4.0)


def test_of_two_takes_the_whole_one_counts():
    speech = f"{ASIDE} {ASIDE} _ please send the report to my off _ sorry _ {SECOND} _ {ASIDE}"
    result = timed(f"{ASIDE} {ASIDE} {SECOND} {ASIDE}", speech)
    assert outline(result)[36:45] == [*range(48, 57)]


@pytest.mark.parametrize(
    ("typed", "said", "expected"),
    [
        ("1999", "nineteen ninety nine", [(3, 6, False)]),
        ("$5.50", "five dollars fifty", [(3, 6, False)]),
        ("15 and 20%", "fifteen and twenty percent", [(3, 4, False), (4, 5, False), (5, 7, False)]),
        ("well-known", "well known", [(3, 5, False)]),
        ("every one", "everyone", [(3, 3.6, False), (3.6, 4, False)]),
        ("twenty one", "21", [(3, 3.7, False), (3.7, 4, False)]),
        ("colour", "color", [(3, 4, False)]),
        ("15", "50", [(3, 4, True)]),
        ("15", "cold", [(3, 4, True)]),
        ("7%", "7 percent", [(3, 5, False)]),
        ("$15", "50 dollars", [(3, 5, True)]),
        ("hot", "cold", [(3, 4, True)]),
        ("very", "", [(3, 3, True)]),
    ],
)
def test_words_that_are_written_otherwise(typed, said, expected):
    found = words_of(timed(f"It was {typed} at the time.", f"it was {said} at the time"))[2:-3]
    assert [
        (round(w.start / WORD, 1), round(w.end / WORD, 1), w.doubtful) for w in found
    ] == expected
    assert [word.alternative for word in found] == [
        said or None if e[2] else None for e in expected
    ]


def test_text_without_spaces_and_in_other_characters():
    result = timed("我們今天討論這個問題。", " ".join("我们今天讨论这个问题"))
    assert (result.text, outline(result)) == ("我們今天討論這個問題。", [*range(1, 11)])


def test_labels_become_speakers_unless_they_are_said():
    text = f"Title: My own talk\nDr. Ann Lee: {FIRST}\nNote: it is.\nBOB:\n{SECOND}\n"
    result = timed(text, SPEECH.replace("_ _", "_ note it is _"))
    assert [(segment.speaker, segment.text) for segment in result.segments] == [
        (None, "Title: My own talk"),
        ("Dr. Ann Lee", FIRST),
        ("Dr. Ann Lee", "Note: it is."),
        ("BOB", SECOND),
    ]
    assert [turn.speaker for turn in result.turns] == ["Dr. Ann Lee", "BOB"]
    assert timed(f"Chapter 1: {FIRST} {SECOND}").turns == ()


@pytest.mark.parametrize("format", ["txt", "srt", "vtt", "json"])
def test_our_own_files_come_back_with_new_times(format):
    one, two = Segment(start=60, end=63, text=FIRST), Segment(start=65, end=68, text=SECOND)
    talk = Transcript(segments=[replace(one, speaker="Zoë & <i>"), replace(two, speaker="B")])
    expected = [("Zoë & <i>", FIRST, 0.4), ("B", SECOND, 4.0)]
    for given in (talk, talk.to(format), "\ufeff" + talk.to(format).replace("\n", "\r\n")):
        assert [(s.speaker, s.text, s.start) for s in timed(given).segments] == expected


SUBRIP = """1
{}
<i>The weather is cold</i>
in the mountains.

2
{}
[wind]

3
{} X1:10
{{\\an8}}Please send the report
to my office before lunch.
"""
WEBVTT = """WEBVTT - a talk

NOTE 00:05 is loud

first
{} line:0
<v.loud Ann>The weather is cold <{}>in the mountains.

NOTE not said

{}
Please send the report to my office&nbsp;before lunch.
"""


@pytest.mark.parametrize(
    ("layout", "old", "new"),
    [
        (
            SUBRIP,
            [
                "0:01:00,4 --> 0:01:03,2",
                "00:01:03.300-->00:01:03.800",
                "00:01:04,000 –> 00:01:08,000",
            ],
            [
                "00:00:00,400 --> 00:00:03,200",
                "00:00:03,300 --> 00:00:03,916",
                "00:00:04,000 --> 00:00:07,600",
            ],
        ),
        (
            WEBVTT,
            ["00:10.000 --> 00:12.000", "00:11.600", "00:20.000 --> 00:22.000"],
            ["00:00:00.400 --> 00:00:03.200", "00:00:02.000", "00:00:04.000 --> 00:00:07.600"],
        ),
    ],
    ids=["srt", "vtt"],
)
def test_only_the_times_of_subtitles_change(layout, old, new):
    text = layout.format(*old)
    result = timed(text)
    assert [s.text.split() for s in result.segments if not s.doubtful] == [
        FIRST.split(),
        SECOND.split(),
    ]
    assert read_script(text).subtitles.retimed(result, Limits()) == layout.format(*new)


def test_a_sentence_that_is_not_said_does_not_stretch_its_cue():
    cues = [
        Segment(start=0, end=1, text=f"{FIRST} (He sighs.)"),
        Segment(start=1, end=2, text=SECOND),
    ]
    assert [(s.start, s.end) for s in timed(Transcript(segments=cues)).segments] == [
        (0.4, 3.2),
        (4, 7.6),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ASIDE, "not what is said in this recording, which begins 'the weather is"),
        (" \n... \n", "no words"),
        ("WEBVTT\n", "no words"),
        (
            SUBRIP.format("00:01,000 --> 00:02,000", "00:03,000 --> soon", ""),
            "line 7 has the times",
        ),
        ('{"text": "hello"}', "not a JSON transcript"),
        ('```\n{"segments": []}\n```', "not a JSON transcript"),
        (b"hello", "text or a Transcript"),
    ],
)
def test_wrong_text_is_explained(text, message):
    with pytest.raises(AsrError, match=message):
        timed(text)


def babble(generator, count):
    """Like a language, it has a few words that are very common."""
    ranks = range(1, 3000)
    found = generator.choices(ranks, [1 / rank for rank in ranks], k=count)
    return ["".join("aeioukmnst"[int(digit)] for digit in str(rank * 7)) for rank in found]


@pytest.mark.parametrize("seed", range(5))
def test_long_texts_with_passages_missing_on_both_sides(seed):
    generator, text, speech, expected = random.Random(seed), [], [], []
    for _ in range(8):
        shared = babble(generator, generator.choice([12, 40, 300]))
        expected += range(len(speech) + 1, len(speech) + 1 + len(shared))
        skipped, improvised = (babble(generator, generator.choice([0, 30, 1200])) for _ in "ab")
        expected += [None] * len(skipped)
        text += [" ".join(shared), " ".join(skipped)]
        speech += [*shared, "_", "_", *improvised, "_", "_"]
    speech += (ending := babble(generator, 4000))
    result = timed("\n\n".join([*text, " ".join(ending)]), " ".join(speech))
    pairs = [*zip(outline(result), expected, strict=False)]
    assert all(found == right for found, right in pairs if right)
    assert sum(found != right for found, right in pairs) <= 0.01 * expected.count(None)


def test_an_excerpt_is_found_in_a_book_and_another_is_not():
    generator = random.Random(0)
    book = babble(generator, 20_000)
    found = outline(timed(" ".join(book), " ".join(book[9000:9040])))
    assert found == [*[None] * 9000, *range(1, 41), *[None] * 10_960]
    for text, speech in ((book, babble(generator, 40)), (babble(generator, 40), book)):
        with pytest.raises(AsrError, match="not what is said"):
            timed(" ".join(text), " ".join(speech))


@pytest.mark.parametrize("seed", range(60))
def test_any_text_is_kept_whole_and_in_order(seed):
    generator = random.Random(seed)
    odd = [
        "7",
        "1,000",
        "—",
        "♪",
        "東京",
        "A:",
        "\n",
        "\n\n",
        "\nB:",
        "(ha)",
        "the",
        "é",
        "\t",
        "ﷺ",
    ]
    typed = [generator.choice([word] * 6 + odd[seed % 3 :: 3]) for word in SPEECH.split() * 2]
    said = [
        generator.choice([word] * 12 + ["_ _ _", "um", "21", ""]) for word in SPEECH.split() * 2
    ]
    text = " ".join([*typed, FIRST, SECOND, ASIDE])
    result = timed(text, " ".join([*said, FIRST, SECOND, ASIDE]))
    labels = "".join(f"|{turn.speaker}:" for turn in result.turns)
    assert re.sub(rf"\s{labels}", "", result.text) == re.sub(rf"\s{labels}", "", text)
    times = [time for word in words_of(result) for time in (word.start, word.end)]
    assert times == sorted(times)
    assert 0 <= times[0] <= times[-1] <= result.duration
    assert all("".join(w.text for w in s.words) == s.text for s in result.segments)
    assert Transcript.from_json(result.to("json")) == result


AUDIO = join(1, say(SENTENCES[0]), 2, say(SENTENCES[1]), 1)
TEXT = "BROWN dog jumps over lazy brown fox! Lazy cat jumps over quick brown dog"


def test_a_model_that_cannot_align_lends_the_times_of_what_it_hears(fake):
    heard, done = fake.transcribe(AUDIO, word_timestamps=True), []
    result = fake.align(AUDIO, TEXT, progress=lambda seconds, total: done.append(seconds))
    assert (result.text, result.language, done[-1]) == (TEXT, "en", heard.duration)
    assert [(w.start, w.end) for w in words_of(result)] == [
        (w.start, w.end) for w in words_of(heard)
    ]
    assert [(w.text, w.alternative) for w in words_of(result) if w.doubtful] == [(" cat", "fox")]


def test_align_explains_and_can_be_cancelled(fake):
    with pytest.raises(AsrError, match="no speech"):
        fake.align(join(2), TEXT)
    with pytest.raises(AsrError, match="unknown language"):
        fake.align(AUDIO, TEXT, "xx")
    with pytest.raises(AsrError, match="unknown keyword 'hotwords'"):
        fake.align(AUDIO, TEXT, hotwords="cat")
    (cancel := threading.Event()).set()
    with pytest.raises(Cancelled):
        fake.align(AUDIO, TEXT, cancel=cancel)


def test_the_command(tmp_path):
    def align(*arguments, **settings):
        command = ["fake-asr-runtime", "align", "a.wav", "-l", "en", *arguments]
        return run(*command, cwd=tmp_path, **settings)

    soundfile.write(tmp_path / "a.wav", AUDIO, RATE)
    late = f"7\n00:01:00,000 --> 00:01:09,000\n<b>{TEXT}</b>\n"
    (tmp_path / "a.srt").write_text(late, "utf-16")
    (cue,) = srt.parse(align("a.srt").stdout)
    assert (cue.index, cue.content) == (7, f"<b>{TEXT}</b>")
    assert cue.start.total_seconds() == pytest.approx(1, abs=0.1)
    assert len([*srt.parse(align("a.srt", "--max-lines", 1).stdout)]) == 2

    assert align("-", "-f", "json,srt", "-o", "out", input=TEXT.encode()).returncode == 0
    stored = Transcript.from_json((tmp_path / "out/a.json").read_bytes())
    assert (stored.text, stored.source, len(words_of(stored))) == (TEXT, "../a.wav", 14)
    assert_one_line(align("a.srt", "-o", "."), 1, "a.srt exists")
    assert_one_line(align("-", input=ASIDE.encode()), 1, "not what is said")
    assert (tmp_path / "a.srt").read_text("utf-16") == late
