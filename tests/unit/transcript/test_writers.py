import csv
import html
import io
import json
import random
from dataclasses import replace
from itertools import accumulate, pairwise
from types import SimpleNamespace

import pytest
import srt
import webvtt

from asr_runtime import AsrError, Segment, Transcript, Word
from asr_runtime.transcript.writers import units
from asr_runtime.transcript.writers.cues import make_cues
from asr_runtime.transcript.writers.limits import Limits

VERSION_1 = """{"version": 1, "text": "Grüß Gott.", "language": "de", "language_probability": 0.97,
"duration": 2.5, "warnings": ["a warning"], "segments": [{"start": 0.5, "end": 1.5,
"text": "Grüß Gott.", "language": "de", "confidence": 0.8, "doubtful": true,
"ends_utterance": false,
"words": [{"start": 0.5, "end": 1.0, "text": "Grüß", "probability": 0.7},
{"start": 1.0, "end": 1.5, "text": " Gott.", "probability": 0.9}]}]}"""
AWKWARD = "=1+1 a --> b <i>c</i> R&D\ttab\n\nline\u2028 {\\an8} 🎙️"


def spoken(*segments, duration=0.0):
    return Transcript(
        segments=[Segment(start=a, end=b, text=t) for a, b, t in segments], duration=duration
    )


def cues(transcript, **limits):
    parsed = srt.parse(transcript.to("srt", **limits))
    return [(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in parsed]


def test_a_version_1_transcript_opens_whole():
    transcript = Transcript.from_json(VERSION_1)
    assert transcript.segments[0].words[1] == Word(
        start=1.0, end=1.5, text=" Gott.", probability=0.9
    )
    written = json.loads(transcript.to("json"))
    del written["fingerprint"], written["segments"][0]["fingerprint"]
    for word in written["segments"][0]["words"]:
        assert word.pop("doubtful") is False
    assert written == json.loads(VERSION_1) | {"version": 4}
    for saved in ("\ufeff" + VERSION_1, VERSION_1.encode("utf-16"), VERSION_1.encode("utf-8-sig")):
        assert Transcript.from_json(saved) == transcript


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1.replace('"version": 1', '"version": 5'), "upgrade asr-runtime"),
        (VERSION_1.replace('"start": 0.5', '"start": "0.5"'), "'start' cannot be"),
        (VERSION_1[:50], "not a JSON transcript"),
        ('{"text": "x"}', "lacks 'version'"),
        ("[]", "not a JSON transcript"),
    ],
)
def test_other_json_is_refused(text, message):
    with pytest.raises(AsrError, match=message):
        Transcript.from_json(text)


def test_text_stays_text_in_every_format():
    transcript = spoken((0, 5, AWKWARD), (6, 8, '"Quoted," she said.'))
    expected = [AWKWARD.split(), ['"Quoted,"', "she", "said."]]
    assert Transcript.from_json(transcript.to("json")) == transcript
    events = [json.loads(line) for line in transcript.to("jsonl").splitlines()]
    assert [(e["type"], e["text"].split()) for e in events] == [
        ("segment", text) for text in expected
    ]

    assert transcript.to("srt").count("-->") == transcript.to("vtt").count("-->") == 2
    assert "<i>" not in transcript.to("srt")
    assert [text.replace("\u2060", "").split() for _, _, text in cues(transcript)] == expected
    captions = webvtt.from_string(transcript.to("vtt"))
    assert [html.unescape(caption.text).split() for caption in captions] == expected

    header, *rows = csv.reader(io.StringIO(transcript.to("tsv")), delimiter="\t")
    assert header == ["start", "end", "text"]
    assert rows[0][2].split() == f"'{AWKWARD}".split()
    assert rows[1] == ["6000", "8000", '"Quoted," she said.']


def test_an_empty_transcript():
    empty = Transcript()
    assert [empty.to(name) for name in ("txt", "srt", "vtt", "jsonl")] == ["", "", "WEBVTT\n\n", ""]
    with pytest.raises(AsrError, match="txt, md, srt"):
        empty.to("pdf")
    with pytest.raises(AsrError, match="max_lines"):
        empty.to("srt", max_lines=0)


def test_paragraphs_follow_long_pauses_and_length():
    assert spoken((0, 1, "One."), (1, 2, "Two."), (5, 6, "三。"), (6, 7, "四。")).to("txt") == (
        "One. Two.\n\n三。四。\n"
    )
    unbroken = spoken(*((at, at + 1, "Some more words here.") for at in range(100)))
    assert all(len(paragraph) < 600 for paragraph in unbroken.to("txt").split("\n\n"))


def test_a_segment_can_say_whether_it_starts_a_paragraph():
    one, two, three = spoken((0, 1, "One."), (1, 2, "Two."), (9, 10, "Three.")).segments
    chosen = [one, replace(two, starts_paragraph=True), replace(three, starts_paragraph=False)]
    stored = Transcript(segments=chosen).to("json")
    assert Transcript.from_json(stored).to("txt") == "One.\n\nTwo. Three.\n"


def test_cues_break_at_punctuation_in_balanced_lines():
    text = (
        "When the committee met again in the spring, nobody had read the report, "
        "and the chairman asked Mr. Smith to explain what had gone wrong."
    )
    assert [content for _, _, content in cues(spoken((3599, 3608, text)))] == [
        "When the committee met again\nin the spring, nobody had read the report,",
        "and the chairman asked Mr. Smith\nto explain what had gone wrong.",
    ]


@pytest.mark.parametrize("number", ["1 250 000", "3.141", "45 %", "$ 20", "17 billion"])
def test_numbers_are_never_broken(number):
    for padding in range(1, 25):
        transcript = spoken((0, 9, f"{'a ' * padding}{number}{' b' * 9}"))
        assert any(number in text for _, _, text in cues(transcript, max_line_length=12))


def test_cues_keep_phrases_whole_across_hesitations_and_cuts():
    transcript = spoken(
        (0, 2.5, "I hope that next year this pandemic will have left us once"),
        (2.5, 5, "and for all and we will be able to work together. In 2021 we"),
        (5.9, 8, "achieved pretty good growth."),
    )
    endings = {line.split()[-1] for _, _, text in cues(transcript) for line in text.splitlines()}
    assert not endings & {"left", "once", "and", "for", "we", "to", "this"}


def test_japanese_is_broken_without_spaces():
    text = "今日は2024年の会議について、皆さんにお話ししたいと思います。" * 5
    found = cues(spoken((0, 25, text)))
    lines = [line for _, _, content in found for line in content.splitlines()]
    assert "".join(lines) == text
    assert all(len(line) <= 23 and line[0] not in "、。024" for line in lines)
    assert all(content[-1] in "、。" for _, _, content in found)


@pytest.mark.parametrize(
    "words",
    [
        "私たちは 新しい コンピューターを 使って 研究を 続けて います",
        "我们 今天 讨论 这个 技术 的 发展 方向 以及 未来 的 挑战",
        "我們 今天 討論 這個 技術 的 發展 方向 以及 未來 的 挑戰",
    ],
)
@pytest.mark.parametrize("line_length", range(16, 30, 3))
def test_japanese_and_chinese_break_between_words(words, line_length):
    found = cues(spoken((0, 9, words.replace(" ", ""))), max_line_length=line_length)
    lines = [line for _, _, content in found for line in content.splitlines()]
    assert len(lines) > 1
    assert {*accumulate(map(len, lines))} <= {*accumulate(map(len, words.split()))}


def test_a_run_of_numerals_is_read_once(monkeypatch):
    pattern, read = units.INSIDE_NUMBER, []
    spy = SimpleNamespace(search=lambda text: read.append(len(text)) or pattern.search(text))
    monkeypatch.setattr(units, "INSIDE_NUMBER", spy)
    text = "1" + " 000" * 1000
    found = make_cues(spoken((0, 600, text)), Limits())
    assert " ".join(cue.text for cue in found).split() == text.split()
    assert len(text) < sum(read) < 3 * len(text)


def test_speakers_who_talk_at_once_keep_their_cues_under_one_name():
    talk = Transcript(
        segments=[
            Segment(start=0, end=6, text="This goes on for quite a while.", speaker="A"),
            Segment(start=1, end=2, text="Yes.", speaker="B"),
            Segment(start=3, end=4.5, text="I see.", speaker="B"),
            Segment(start=7, end=9, text="That is all.", speaker="A"),
        ]
    )
    apart = cues(talk, speaker_labels="none")
    assert cues(talk.renamed({"B": "A"}), speaker_labels="none") == apart
    assert {"Yes.", "I see."} <= {text for _, _, text in apart}


def test_short_cues_stay_up_where_the_gap_allows():
    assert cues(spoken((1, 1.2, "No."), (5, 5.5, "x" * 34), (9.8, 10, "End."), duration=10)) == [
        (1, 2, "No."),
        (5, 7, "x" * 34),
        (9, 10, "End."),
    ]


@pytest.mark.parametrize("seed", range(60))
def test_cues_keep_their_limits_and_every_word(seed):
    generator = random.Random(seed)
    line_length, lines, longest = generator.choice([(42, 2, 7), (20, 1, 3), (32, 3, 5)])
    segments, now = [], 0.0
    for _ in range(generator.randint(1, 8)):
        found = []
        for index in range(generator.choice([1, 2, 9, 70])):
            start = now + generator.choice([0] * 20 + [0.3, 1, 9])
            now = start + generator.choice([0.04, 0.2, 0.3, 0.5] * 10 + [0, 8])
            text = "w" * generator.choice([1, 3, 5, 8] * 15 + [60]) + generator.choice(
                ["", "", "", ",", "."]
            )
            found.append(Word(start=start, end=now, text=" " * bool(index) + text))
        text = "".join(word.text for word in found)
        segments.append(Segment(start=found[0].start, end=now, text=text, words=found * (seed % 2)))
    transcript = Transcript(segments=segments, duration=now + 1)

    found = cues(transcript, max_line_length=line_length, max_lines=lines, max_duration=longest)
    assert "".join("".join(text.split()) for _, _, text in found) == "".join(
        transcript.text.split()
    )
    assert all(b[0] - a[1] >= 2 / 24 for a, b in pairwise(found))
    for (start, end, text), following in zip(found, [*found[1:], [now + 1]], strict=True):
        assert 0 < end - start <= longest + 1e-6
        assert end - start >= 0.998 or following[0] - end < 0.085, (
            "short only where there is no room"
        )
        assert len(text.splitlines()) <= lines
        assert max(map(len, text.splitlines())) <= line_length
