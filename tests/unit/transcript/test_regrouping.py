"""Segments that are joined or split by hand in the JSON, and edits in two places at once."""

import copy
import json
import random

import pytest

from asr_runtime import Segment, Transcript, Word

TEXTS = ("We met at the old mill.", "Nobody else had come yet.", "So we waited there for hours.")


def stored():
    segments = []
    for index, text in enumerate(TEXTS):
        times = [(10 * index + at, 10 * index + at + 0.75) for at in range(len(text.split()))]
        words = [
            Word(start=start, end=end, text=" " * bool(at) + word)
            for at, (word, (start, end)) in enumerate(zip(text.split(), times, strict=True))
        ]
        segments.append(Segment(start=times[0][0], end=times[-1][1], text=text, words=words))
    return json.loads(Transcript(segments=segments, duration=40).to("json"))


def times_of(fields):
    transcript = Transcript.from_json(json.dumps(fields))
    assert not transcript.warnings
    assert [s.text for s in transcript.segments] == [
        s["text"] for s in fields["segments"] if s["text"]
    ]
    for segment in transcript.segments:
        assert (segment.start, segment.end) == (segment.words[0].start, segment.words[-1].end)
    return [(w.text.strip(), w.start, w.end) for s in transcript.segments for w in s.words]


@pytest.mark.parametrize("way", ["words moved", "emptied", "deleted", "deleted, same end"])
def test_joining(way):
    fields, before = stored(), times_of(stored())
    first, second, _ = fields["segments"]
    first["text"] += f" {second['text']}"
    first["end"] = first["end"] if "same end" in way else second["end"]
    first["words"] += second["words"] * (way == "words moved")
    second["text"] = ""
    if way != "emptied":
        del fields["segments"][1]
    after = times_of(fields)
    assert (after[:6], after[11:]) == (before[:6], before[11:])
    if "deleted" in way:  # Their own times went with their segment.
        assert all(5.75 <= start < end - 0.3 <= 20 for _, start, end in after[6:11])
    else:
        assert after == before


def test_joining_onto_the_front():
    fields, before = stored(), times_of(stored())
    gone = fields["segments"].pop(1)
    fields["segments"][1]["text"] = f"{gone['text']} {TEXTS[2]}"
    after = times_of(fields)
    assert (after[:6], after[11:]) == (before[:6], before[11:])
    assert all(5.75 <= start < end - 0.3 <= 20 for _, start, end in after[6:11])


@pytest.mark.parametrize("seed", range(12))
def test_splitting(seed):
    chance, fields, before = random.Random(seed), stored(), times_of(stored())
    first = fields["segments"][index := chance.randrange(3)]
    words, second = first["text"].split(), copy.deepcopy(first)
    cut = chance.randrange(1, len(words))
    first["text"], second["text"] = " ".join(words[:cut]), " ".join(words[cut:])
    if seed % 3:
        first["end"], second["start"] = first["words"][cut - 1]["end"], first["words"][cut]["start"]
    if seed % 3 == 2:  # It is typed anew, and not copied.
        del second["words"], second["fingerprint"]
    fields["segments"].insert(index + 1, second)
    assert times_of(fields) == before


@pytest.mark.parametrize(("ours", "theirs"), [(0, 1), (1, 0), (1, 2), (2, 0)])
@pytest.mark.parametrize("place", [0, 2, -1])
def test_an_edit_to_a_segment_and_one_to_the_top_both_take_effect(ours, theirs, place):
    def edited(text):
        words = text.split()
        words[place] = "Changed." if place == -1 else "Changed"
        return " ".join(words)

    fields, wanted = stored(), [*TEXTS]
    wanted[ours] = fields["segments"][ours]["text"] = edited(TEXTS[ours])
    wanted[theirs] = edited(TEXTS[theirs])
    fields["text"] = fields["text"].replace(TEXTS[theirs], wanted[theirs])
    transcript = Transcript.from_json(json.dumps(fields))
    assert ([segment.text for segment in transcript.segments], transcript.warnings) == (wanted, ())
    starts = [word.start for segment in transcript.segments for word in segment.words]
    assert starts == [start for _, start, _ in times_of(stored())]
