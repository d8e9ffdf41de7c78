"""Channels and tracks as speakers, and how every format shows them."""

import json
import threading
from itertools import pairwise

import numpy as np
import pytest
import srt
import webvtt
from helpers.audio import RATE, join, noise
from helpers.fake import SENTENCES, say, sentences

from asr_runtime import Cancelled, Segment, Transcript, Turn
from asr_runtime.transcript.speakers import speaker_label


def stereo(left, right, leak=0.0, delay=0.0):
    length = max(len(left), len(right)) + RATE
    left, right = (np.pad(side, (0, length - len(side))) for side in (left, right))
    late = round(delay * RATE)
    mixed = np.stack([left + leak * np.roll(right, late), right + leak * np.roll(left, late)], 1)
    return mixed + noise(2 * length / RATE, 1e-4).reshape(-1, 2)


def dialogue(result):
    return [(segment.speaker, segment.text) for segment in result.segments]


@pytest.mark.parametrize(
    ("leak", "delay"), [(0, 0), (0.01, 0), (0.1, 0.003), (0.05, 0.25), (0.3, 0)]
)
def test_each_voice_is_written_once_even_where_they_overlap(fake, leak, delay):
    one, two, three, four = map(say, SENTENCES[:4])
    audio = stereo(join(1, one, 5, three), join(4.5, two, 2.5, four), leak, delay)
    result = fake.transcribe(audio, split_channels=True)
    assert dialogue(result) == list(zip("ABAB", SENTENCES, strict=False))
    assert result.segments[3].start < result.segments[2].end - 1
    assert result.turns == tuple(Turn(s.start, s.end, s.speaker) for s in result.segments)
    assert result.warnings == ()


def test_a_much_quieter_speaker_is_no_leak(fake):
    audio = stereo(sentences(3, gap=0.3)[0][::-1], join(3, say(SENTENCES[4]) / 30))
    assert ("B", SENTENCES[4]) in dialogue(fake.transcribe(audio, split_channels=True))


def test_a_short_answer_beside_a_leak_stays(fake):
    audio = stereo(sentences(3, gap=0.3)[0], join(4, say("lazy dog")), leak=0.05)
    found = dialogue(fake.transcribe(audio, split_channels=True))
    assert [text for speaker, text in found if speaker == "B"] == ["Lazy dog."]


def test_two_copies_of_one_channel_are_one_speaker(fake):
    audio = sentences(3)[0]
    expected = [("A", text) for text in SENTENCES[:3]]
    assert dialogue(fake.transcribe(np.stack([audio, audio]), split_channels=True)) == expected
    mono = fake.transcribe(audio, split_channels=True)
    assert (dialogue(mono), "only one channel" in mono.warnings[0]) == (expected, True)


def test_segments_come_in_order_and_cancelling_keeps_them(fake):
    audio = stereo(sentences(14, gap=0.4)[0], join(2, *[say("lazy dog"), 6] * 6))
    segments = list(fake.segments(audio, split_channels=True))
    assert segments == list(fake.transcribe(audio, split_channels=True).segments)
    assert len(segments) == 20
    assert all(a.start <= b.start for a, b in pairwise(segments))
    cancel = threading.Event()
    with pytest.raises(Cancelled) as caught:
        fake.transcribe(
            audio,
            split_channels=True,
            language="en",
            cancel=cancel,
            progress=lambda done, _: done > 9 and cancel.set(),
        )
    assert list(caught.value.transcript.segments[:4]) == segments[:4]


def test_labels_go_on_past_the_alphabet():
    assert [speaker_label(index) for index in (0, 25, 26, 63)] == ["A", "Z", "AA", "BL"]


TALK = Transcript(
    segments=[
        Segment(
            start=0, end=4, text="So that was the plan for the whole of next year.", speaker="A"
        ),
        Segment(start=1, end=1.5, text="Yes.", speaker="B"),
        Segment(start=4.2, end=6, text="Any questions?", speaker="A"),
    ],
    turns=[Turn(0, 6, "A"), Turn(1, 1.5, "B")],
    duration=7,
)


def test_every_format_shows_the_speakers():
    assert TALK.to("txt").split("\n\n")[1:] == ["B: Yes.", "A: Any questions?\n"]
    assert TALK.to("tsv").splitlines()[::2] == ["start\tend\tspeaker\ttext", "1000\t1500\tB\tYes."]
    assert [json.loads(line)["speaker"] for line in TALK.to("jsonl").splitlines()] == list("ABA")
    assert json.loads(TALK.to("json"))["version"] == 4
    assert Transcript.from_json(TALK.to("json")) == TALK
    assert [cue.voice for cue in webvtt.from_string(TALK.to("vtt"))] == list("ABA")
    cues = list(srt.parse(TALK.to("srt", max_line_length=27)))
    assert [cue.content for cue in cues] == [
        "A: So that was the plan",
        "- B: Yes.\n- A: for the whole of next",
        "year. Any questions?",
    ]
    assert (cues[0].start.total_seconds(), cues[-1].end.total_seconds()) == (0, 6)
    assert cues[0].end < cues[1].start < cues[1].end < cues[2].start


def test_without_speakers_the_formats_do_not_mention_them(fake, sample):
    result = fake.transcribe(sample)
    assert (result.segments[0].speaker, result.turns) == (None, ())
    assert json.loads(result.to("json"))["version"] == 4
    assert not any("speaker" in result.to(name) for name in ("json", "jsonl", "tsv"))


def test_a_name_stays_text():
    name = "=<b>R&D\n--"
    talk = Transcript(segments=[Segment(start=0, end=2, text="Hello.", speaker=name)])
    assert talk.to("vtt").splitlines()[3] == "<v =&lt;b&gt;R&amp;D -&#45;>Hello."
    assert talk.to("tsv").splitlines()[1] == "0\t2000\t'=<b>R&D --\tHello."
    assert "<b>" not in talk.to("srt")
