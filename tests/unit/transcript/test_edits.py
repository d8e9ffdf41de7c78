"""An edit to a stored transcript takes effect, or a warning names the conflict."""

import json
import random
from dataclasses import replace

import pytest
import srt
from helpers import retiming
from helpers.commands import run

from asr_runtime import AsrError, Segment, Transcript, Turn, Word


def segment(start, text, speaker):
    """Each word takes a second."""
    words = [
        Word(start=start + at, end=start + at + 1, text=" " * bool(at) + word, probability=0.5)
        for at, word in enumerate(text.split())
    ]
    return Segment(start=start, end=words[-1].end, text=text, words=words, speaker=speaker)


CALL = Transcript(
    segments=[
        segment(1, "We use post gress.", "A"),
        segment(6, "Ask Jon today.", "A"),
        segment(10, "Jon is out.", "B"),
    ],
    turns=[Turn(0.5, 9.5, "A"), Turn(3, 3.5, "B"), Turn(10, 13.5, "B")],
    duration=30,
)
PLAIN = replace(CALL, segments=[replace(each, words=()) for each in CALL.segments])


def stored(transcript=CALL, *, is_old=False):
    fields = json.loads(transcript.to("json"))
    for each in (fields, *fields["segments"]) if is_old else ():
        del each["fingerprint"]
    return fields


def opened(fields):
    """It must also stay as it is when it is saved and opened again."""
    transcript = Transcript.from_json(json.dumps(fields))
    assert Transcript.from_json(transcript.to("json")) == transcript
    return transcript


def texts(transcript):
    assert transcript.warnings == ()
    for each in transcript.segments:
        assert "".join(word.text for word in each.words) in (each.text, "")
    return [each.text for each in transcript.segments]


def cue_times(transcript):
    cues = srt.parse(transcript.to("srt", min_duration=0, reading_speed=1000, max_duration=4.5))
    return [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in cues]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("transcript", [CALL, PLAIN])
def test_without_edits_nothing_changes(transcript, is_old):
    assert opened(stored(transcript, is_old=is_old)) == transcript


@pytest.mark.parametrize("transcript", [CALL, PLAIN])
@pytest.mark.parametrize(
    "expected",
    [
        ["We use Postgres.", "Ask Jon today.", "Jon is out."],
        ["We use post gress.", "Well, ask Jon today, please.", "John is out."],
        ["So we use post gress here.", "Tell Jon today.", "Jon is out. Sorry."],
        ["We use post gress.", "", "Jon is out."],
    ],
)
def test_the_top_level_text_reaches_the_segments(transcript, expected):
    assert texts(opened(stored(transcript) | {"text": " ".join(expected)})) == expected


def test_an_emptied_top_level_text_deletes_nothing():
    edited = opened(stored() | {"text": ""})
    assert edited.segments == CALL.segments
    assert "the top-level text has '' where" in edited.warnings[0]


def test_the_top_level_text_in_chinese():
    parts = [Segment(start=0, end=2, text="我是张为。"), Segment(start=2, end=4, text="你好。")]
    fields = stored(Transcript(segments=parts)) | {"text": "我是张伟。您好。"}
    assert texts(opened(fields)) == ["我是张伟。", "您好。"]


@pytest.mark.parametrize("is_old", [False, True])
def test_a_segments_text_reaches_its_words_and_the_others_keep_their_times(is_old):
    fields = stored(is_old=is_old)
    fields["segments"][0]["text"] = "We use Postgres."
    assert texts(edited := opened(fields))[0] == "We use Postgres."
    assert edited.segments[0].words == (
        *CALL.segments[0].words[:2],
        Word(start=3, end=5, text=" Postgres."),
    )


@pytest.mark.parametrize("typed", [" John", "John"])
def test_a_word_reaches_its_segment(typed):
    fields = stored()
    fields["segments"][1]["words"][1]["text"] = typed
    assert texts(opened(fields))[1:] == ["Ask John today.", "Jon is out."]


@pytest.mark.parametrize("where", ["word", "segment", "top", "everywhere"])
@pytest.mark.parametrize(
    ("spelt", "typed"),
    [
        ("We| flew| to| New York| in| May,| and| in| June.", "Tuesday"),
        ("Quoi ?| C'est| très| bien !| Oui.", "«\u00a0non\u00a0»"),
        ("東京|へ|行き|ました。|2024|年", "京都"),
        ("It| is| — said| Ann|\n\nso.", "two words"),
    ],
)
def test_correcting_any_one_word_moves_no_other(spelt, typed, where):
    parts = spelt.split("|")
    words = [
        Word(start=n**1.5, end=n**1.5 + 0.5, text=t, doubtful=True) for n, t in enumerate(parts)
    ]
    whole = Segment(start=0, end=words[-1].end, text="".join(parts), words=words)
    for at, old in enumerate(words):
        new = old.text[: -len(old.text.lstrip())] + typed
        fields = stored(Transcript(segments=[whole]))
        (own,), text = fields["segments"], "".join([*parts[:at], new, *parts[at + 1 :]])
        places = {"word": (own["words"][at], new), "segment": (own, text), "top": (fields, text)}
        for place, value in [places[where]] if where in places else places.values():
            place["text"] = value
        (edited,) = opened(fields).segments
        others = [word for word in edited.words if word in words and word != old]
        assert (edited.text, others) == (text, [*words[:at], *words[at + 1 :]])
        added = [word for word in edited.words if word not in others]
        assert (added[0].start, added[-1].end) == pytest.approx((old.start, old.end), abs=0.001)
        assert where == "everywhere" or not any(word.doubtful for word in added)


def test_search_and_replace_over_the_file_goes_with_other_edits():
    text = CALL.to("json").replace("Jon", "John").replace("post gress", "Postgres")
    fields = json.loads(text)
    fields["segments"][2]["text"] = "John is in."
    assert texts(opened(fields)) == ["We use Postgres.", "Ask John today.", "John is in."]


def test_a_deleted_segment_does_not_come_back_from_the_top_level_text():
    fields = stored(PLAIN)
    del fields["segments"][1]
    assert texts(opened(fields)) == ["We use post gress.", "Jon is out."]
    fields["text"] = fields["text"].replace("We", "They")
    edited = opened(fields)
    assert edited.text == "We use post gress. Jon is out."
    assert "They" in edited.warnings[0]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_no_edit_of_the_text_is_dropped_in_silence(seed, is_old):
    chance, fields = random.Random(seed), stored(is_old=is_old)
    for name in (names := chance.sample(["Ana", "Bo", "Cy"], chance.randint(1, 3))):
        own = chance.choice(fields["segments"])
        place = chance.choice([fields, own, chance.choice(own["words"])])
        words = place["text"].split(" ")
        words.insert(chance.randint(1, len(words)), name)
        place["text"] = " ".join(words)
    edited = opened(fields)
    assert all(name in f"{edited.text} {edited.warnings}" for name in names)
    if len(names) == 1 and not is_old:
        assert names[0] in " ".join(texts(edited))


def test_a_segments_times_reach_its_words_cues_and_turns():
    fields = stored()
    fields["segments"][1]["end"] = 9.25
    fields["segments"][2] |= {"start": 20, "end": 23}
    edited = opened(fields)
    assert [word.start for word in edited.segments[1].words] == [6, 7, 8]
    assert [word.start for word in edited.segments[2].words] == [20, 21, 22]
    assert cue_times(edited) == [(1, 5), (6, 9.25), (20, 23)]
    assert edited.turns[-2:] == (Turn(6, 9.25, "A"), Turn(20, 23, "B"))
    assert edited.warnings == ()


def test_a_words_times_reach_its_segment():
    fields = stored()
    fields["segments"][0]["words"][0]["start"] = 1.5
    assert opened(fields).to("tsv").splitlines()[1].startswith("1500\t5000\t")


@pytest.mark.parametrize("is_old", [False, True])
def test_times_that_conflict_are_named(is_old):
    fields = stored(is_old=is_old)
    fields["segments"][0]["start"] = 0.75
    fields["segments"][0]["words"][0]["start"] = 1.5
    edited = opened(fields)
    assert cue_times(edited)[0] == (0.75, 5)
    assert "from 0.75 to 5 s, and its words from 1.5 to 5 s" in edited.warnings[0]


@pytest.mark.parametrize(("start", "message"), [(-1, "cannot be -1"), (25, "starts at 25 s ends")])
def test_impossible_times_are_refused(start, message):
    for place in (lambda f: f["turns"][0], lambda f: f["segments"][0]["words"][1]):
        place(fields := stored())["start"] = start
        with pytest.raises(AsrError, match=message):
            opened(fields)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("name", ["B", "Cy"])
def test_a_segments_speaker_reaches_rttm(name, is_old):
    fields = stored(is_old=is_old)
    fields["segments"][1]["speaker"] = name
    edited = opened(fields)
    rows = [line.split() for line in edited.to("rttm").splitlines()]
    assert [(float(row[3]), float(row[4]), row[7]) for row in rows] == [
        (0.5, 5, "A"),
        (3, 0.5, "B"),
        (5.5, 4, name),
        (10, 3.5, "B"),
    ]
    assert len(edited.warnings) == is_old


def test_a_speaker_who_is_renamed_in_every_segment_takes_the_wordless_turns_along():
    fields = stored()
    fields["segments"][2]["speaker"] = "Ben"
    assert opened(fields) == CALL.renamed({"B": "Ben"})
    assert Transcript.from_json(CALL.to("json").replace('"B"', '"Ben"')) == opened(fields)


def test_a_turns_speaker_reaches_its_segments():
    fields = stored()
    fields["turns"][2]["speaker"] = "Cy"
    assert [each.speaker for each in opened(fields).segments] == ["A", "A", "Cy"]


def test_convert_takes_a_speaker_in_version_1_and_names_a_conflict(tmp_path):
    segments = [{"start": 0, "end": 1, "text": "Hi, Jon.", "speaker": "Abbie"}]
    fields = {"version": 1, "text": "Hi, John.", "warnings": ["an old one"], "segments": segments}
    (tmp_path / "a.json").write_text(json.dumps(fields))
    done = run("asr-runtime", "convert", tmp_path / "a.json")
    assert done.stdout == "Abbie: Hi, Jon.\n"
    (line,) = done.stderr.splitlines()
    assert "has 'Hi, Jon.' where the top-level text has 'Hi, John.'" in line


@pytest.mark.parametrize("name", retiming.EDITS)
def test_typed_words_are_timed_as_on_the_page(name):
    fields, (index, text, _) = stored(retiming.ORIGINAL), retiming.EDITS[name]
    fields["segments"][index]["text"] = text
    retiming.check(name, opened(fields))
