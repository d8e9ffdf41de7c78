"""The rules of subtitling: gaps, breaks, speakers and frames, and TTML."""

import random
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import srt
import webvtt
from helpers.commands import assert_one_line, run
from ttconv import model
from ttconv.imsc import reader

from asr_runtime import AsrError, Segment, Transcript

FILLING = ["people", "talked", "slowly", "yesterday", "and", "nobody", "listened", "carefully"]


def talk(*turns, language="en"):
    segments = [Segment(start=a, end=b, speaker=who, text=text) for a, b, who, text in turns]
    return Transcript(segments=segments, language=language)


CALL = talk(
    (0, 2, "Ann", "We have looked at it."),
    (4, 6, "Ann", "It is ready to go."),
    (8, 8.3, "Bob", "Now?"),
    (8.4, 8.7, "Ann", "Yes."),
    (8.8, 12, "Bob", "Then I will send it to the whole team."),
)


def cues(transcript, **limits):
    parsed = srt.parse(transcript.to("srt", **limits))
    return [(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in parsed]


@pytest.mark.parametrize(
    ("labels", "openings"),
    [
        ("change", ["Ann: We", "It", "- Bob: Now?", "- Ann: Yes.", "Bob: Then"]),
        ("always", ["Ann: We", "Ann: It", "Bob: Now?", "Ann: Yes.", "Bob: Then"]),
        ("dash", ["We", "It", "- Now?", "- Yes.", "- Then"]),
        ("none", ["We", "It", "Now?", "Yes.", "Then"]),
    ],
)
def test_speaker_labels(labels, openings):
    found = cues(CALL, speaker_labels=labels, max_line_length=50)
    lines = [line for _, _, text in found for line in text.splitlines()]
    assert [line[: len(own)] for line, own in zip(lines, openings, strict=True)] == openings
    assert len(found) == (4 if labels in ("change", "dash") else 5)


def test_webvtt_tags_each_voice_of_an_exchange():
    captions = webvtt.from_string(CALL.to("vtt"))
    assert captions[2].raw_text == "<v Bob>- Now?</v>\n<v Ann>- Yes.</v>"
    assert "<v" not in CALL.to("vtt", speaker_labels="none")


@pytest.mark.parametrize(
    ("language", "phrase"),
    [
        *(("en", p) for p in ("into the garden", "Sgt. Dole", "Ft. Wayne", "Jan. 5th", "No. 7")),
        *(
            ("en", p)
            for p in ("Mary Ann Evans", "March 3, 2021", "the 3rd of June", "Acme Inc. sold")
        ),
        *(("de", p) for p in ("am 3. Oktober", "mit einem Wort", "z.B. heute")),
        *(("fr", p) for p in ("dans une heure", "le 14 juillet 1789")),
        *(("es", p) for p in ("hacia la puerta", "el 2 de mayo")),
        ("pt", "pela nossa"),
    ],
)
def test_what_belongs_together_is_never_broken(language, phrase):
    chance = random.Random(phrase)
    for count in range(1, 14):
        text = " ".join([*chance.choices(FILLING, k=count), phrase, *chance.choices(FILLING, k=7)])
        found = cues(talk((0, len(text) / 15, None, text), language=language), max_line_length=28)
        assert any(phrase in content for _, _, content in found), found


def test_a_cue_waits_out_a_hesitation_after_an_article():
    found = cues(talk((0, 1.5, None, "I left it in the"), (3.5, 4.2, None, "garden.")))
    assert [text for _, _, text in found] == ["I left it in the garden."]


def test_quick_speech_borrows_the_silence_around_it_and_stays_in_step():
    quick = "This one is said in quite a hurry, it really is."
    found = cues(talk((5, 6.8, None, quick), (7.2, 8.5, None, "And this is slow.")), max_duration=3)
    (start, end, text), (following, _, _) = found
    assert len(text) / (end - start) <= 20
    assert (start >= 4.5, following <= 7.5) == (True, True)


@pytest.mark.parametrize("rate", [None, 24, 25, 29.97, 60])
def test_people_who_talk_at_once_get_cues_in_turn_on_frames(rate):
    chance, turns = random.Random(rate or 0), []
    for speaker in "ABC":
        now = chance.uniform(0, 5)
        for number in range(12):
            words = [
                f"{speaker.lower()}{number}x{at}" for at in range(chance.choice([1, 2, 6, 20]))
            ]
            turns.append((now, now + 0.45 * len(words), speaker, " ".join(words)))
            now = turns[-1][1] + chance.uniform(0.1, 12)
    transcript = talk(*sorted(turns))
    found = cues(transcript, frame_rate=rate, speaker_labels="dash")
    shown = " ".join(text for _, _, text in found).split()
    for speaker in "abc":
        said = [word for word in transcript.text.split() if word[0] == speaker]
        assert [word for word in shown if word[0] == speaker] == said
    assert all(b[0] - a[1] >= 0.0829 for a, b in pairwise(found))
    exact = {None: 1000, 29.97: 30_000 / 1001}.get(rate, rate)
    assert all(abs(t - round(t * exact) / exact) < 0.00051 for cue in found for t in cue[:2])


def test_one_warning_counts_what_is_still_too_quick_or_too_brief(tmp_path, caplog):
    CALL.to("srt")
    assert not caplog.messages
    hurried = talk(
        *((at / 2, at / 2 + 0.5, None, "Far too many words are said in here.") for at in range(9))
    )
    found = cues(hurried, max_lines=1)
    brief = sum(end - start < 5 / 6 for start, end, _ in found)
    assert caplog.messages == [
        f"of 9 subtitles, the speech leaves 8 over 20 characters a second and {brief} under 0.83 s"
    ]
    (path := tmp_path / "a.json").write_text(hurried.to("json"))
    done = run("asr-runtime", "convert", path, "-f", "srt,vtt,ttml", "-o", tmp_path)
    assert done.stderr.count("subtitles, the speech leaves") == 1


def test_the_flags(tmp_path):
    (path := tmp_path / "a.json").write_text(CALL.to("json"))
    flags = ["-f", "ttml", "--min-gap", "0.2", "--speaker-labels", "dash", "--frame-rate"]
    done = run("asr-runtime", "convert", path, *flags, "30000/1001")
    assert done.stdout == CALL.to("ttml", min_gap=0.2, speaker_labels="dash", frame_rate=29.97)
    assert_one_line(run("asr-runtime", "convert", path, *flags, "fast"), 2, "29.97")
    for wrong in ({"frame_rate": 0}, {"min_gap": -1}, {"speaker_labels": "yes"}):
        with pytest.raises(AsrError, match=next(iter(wrong))):
            CALL.to("srt", **wrong)


def test_an_independent_parser_reads_the_ttml():
    transcript = talk(
        *((s.start, s.end, s.speaker, s.text) for s in CALL.segments),
        (13, 15, "<B>", "R&D <br/> \x00\ud800"),
    )
    document = reader.to_model(
        ElementTree.ElementTree(ElementTree.fromstring(transcript.to("ttml")))
    )

    def text_of(paragraph):
        parts = paragraph.dfs_iterator()
        return "".join(
            "\n" if isinstance(e, model.Br) else getattr(e, "get_text", str)() for e in parts
        )

    paragraphs = [e for e in document.get_body().dfs_iterator() if isinstance(e, model.P)]
    found = [(float(p.get_begin() or 0), float(p.get_end()), text_of(p)) for p in paragraphs]
    assert found[:-1] == cues(transcript)[:-1]
    assert (found[-1][2], document.get_lang()) == ("<B>: R&D <br/> \ufffd", "en")
