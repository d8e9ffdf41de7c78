"""The command's ways to give a sample of someone's voice."""

import argparse
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers.audio import RATE, encode, wav
from helpers.fake import SENTENCES, say
from helpers.reruns import speech

from asr_runtime import AsrError, Segment, Transcript, Turn
from asr_runtime.apps.cli import speaker_flags
from asr_runtime.options import Options

SAID = [(0, 4, "Ann"), (4, 20, "Bob"), (21, 23, "A"), (24, 26, "Ann"), (30, 130, "JB")]
MEETING = Transcript(
    segments=[Segment(start=a, end=b, text="So.", speaker=name) for a, b, name in SAID],
    turns=[Turn(*each) for each in (*SAID, (6, 8, "Ann"))],
    duration=130,
)


def voices(*typed):
    speaker_flags.add_flags(parser := argparse.ArgumentParser())
    flags = parser.parse_args(map(str, typed), argparse.Namespace(encoding=None))
    return Options().updated(**speaker_flags.keywords(flags)).voices


@pytest.fixture(scope="module")
def meeting():
    samples = np.zeros(130 * RATE, np.float32)
    for start, end, _ in SAID:
        samples[start * RATE : end * RATE] = np.resize(say(SENTENCES[0]), (end - start) * RATE)
    return wav(samples)[1]


def stored(folder, source=None, transcript=MEETING):
    (path := folder / "meeting.json").write_text(replace(transcript, source=source).to("json"))
    return path


@pytest.mark.parametrize(
    ("part", "span"),
    [("", (0, 30)), ("@5-9.5", (5, 9.5)), (" @ 1:05 \u2013 1:15", (65, 75)), ("@40-", (40, 70))],
)
def test_a_part_follows_the_files_name(tmp_path, part, span):
    (file := tmp_path / "me@home-2.wav").touch()
    assert voices("--voice", f"Ann={file}{part}")["Ann"][:2] == (str(file), (span,))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("@5", "such as FILE@"),
        ("@9-5", "must come after"),
        ("@a-b", "MM:SS"),
        ("x@1-2", "no voice"),
    ],
)
def test_a_mistyped_part_is_explained(tmp_path, part, message):
    (file := tmp_path / "a.wav").touch()
    with pytest.raises(AsrError, match=message):
        voices("--voice", f"Ann={file}{part}")


def test_named_people_are_sampled_where_they_speak_alone(tmp_path, meeting):
    (tmp_path / "meeting.m4a").write_bytes(meeting)
    found = voices("--voices-from", stored(tmp_path))
    assert [*found] == ["Ann", "Bob", "JB"]
    assert found["Ann"].spans == ((0, 4), (24, 26))
    assert found["Bob"].spans == ((4, 6), (8, 14), (14, 20))
    assert sum(end - start for start, end in found["JB"].spans) == 30


def test_a_passage_that_was_given_to_another_speaker_is_their_sample(tmp_path, meeting):
    (tmp_path / "meeting.wav").write_bytes(meeting)
    document = json.loads((path := stored(tmp_path)).read_text())
    document["segments"][2]["speaker"] = "Cy"
    path.write_text(json.dumps(document))
    assert voices("--voices-from", path)["Cy"].spans == ((21, 23),)


@pytest.mark.parametrize(
    ("source", "file"),
    [("../a.wav", "a.wav"), ("../gone/a.wav", "notes/a.wav"), ("a.wav", "notes/meeting.MP3")],
)
def test_the_recording_is_where_the_transcript_says_or_beside_it(tmp_path, meeting, source, file):
    (folder := tmp_path / "notes").mkdir()
    (folder / "meeting.srt").touch()
    with pytest.raises(AsrError, match=r"put a\.wav beside it"):
        voices("--voices-from", stored(folder, source))
    (tmp_path / file).write_bytes(meeting)
    assert (tmp_path / file).samefile(voices("--voices-from", folder / "meeting.json")["Ann"].audio)


@pytest.mark.parametrize("has_digest", [True, False])
def test_a_recording_that_has_taken_the_name_is_refused(fake, tmp_path, has_digest):
    def accepts(name, samples):
        for old in tmp_path.glob("meeting.[mw]*"):
            old.unlink()
        encode(tmp_path / name, samples, "mp3") if "mp3" in name else save(samples)
        try:
            return bool(voices("--voices-from", path))
        except AsrError as error:
            assert "is not the recording that" in str(error)
            return False

    def save(samples):
        soundfile.write(tmp_path / "meeting.wav", samples, RATE)

    save(said := speech(SENTENCES[:3], gap=2))
    made = fake.transcribe(tmp_path / "meeting.wav")
    made = replace(made, segments=[replace(each, speaker="Ann") for each in made.segments])
    path = stored(
        tmp_path, "meeting.wav", made if has_digest else replace(made, source_digest=None)
    )
    for name in ("meeting.wav", "meeting.mp3"):
        assert accepts(name, said)
        assert not accepts(name, np.roll(said, 2 * RATE))
        assert not accepts(name, said[: -2 * RATE])
    # Other sound, with the very same pauses.
    assert accepts("meeting.wav", np.concatenate([said[:RATE], -said[RATE:]])) != has_digest


def test_a_transcript_without_names_is_explained(tmp_path):
    lettered = MEETING.renamed({"Ann": "B", "Bob": "C", "JB": "D"})
    with pytest.raises(AsrError, match="names nobody"):
        voices("--voices-from", stored(tmp_path, transcript=lettered))
