"""By default, no voice in a file's channels or tracks is lost, and none is written twice."""

from dataclasses import replace

import av
import numpy as np
import pytest
from helpers.audio import RATE, Pipe, in_a_room, join, noise
from helpers.containers import mux
from helpers.fake import SENTENCES, say, sentences

from asr_runtime import load_audio
from asr_runtime.audio.channels.overlaps import Unmixed
from asr_runtime.pipeline.running import reading

FIRST, SECOND, THIRD, FOURTH = SENTENCES[:4]
REPLY = "Quick lazy quick over."  # The fake's few words would make most sentences sound alike.
LONG = "Brown dog jumps fox brown jumps dog fox."


def channels(*sounds):
    length = max(map(len, sounds)) + RATE
    samples = np.stack([np.pad(sound, (0, length - len(sound))) for sound in sounds], axis=1)
    return (samples + noise(samples.size / RATE, 1e-4).reshape(samples.shape)).astype(np.float32)


def texts(result):
    return [segment.text for segment in result.segments]


@pytest.mark.parametrize("joined_seconds", [0, 20])
@pytest.mark.parametrize(("gain", "leak"), [(1, 0), (0.1, 0), (1, 0.03)])
def test_two_who_speak_at_once_are_both_kept(fake, model, gain, leak, joined_seconds):
    model.info = replace(model.info, joined_seconds=joined_seconds)
    audio = channels(join(1, say(LONG), 6, say(THIRD)), gain * join(2, say(REPLY), 3, say(SECOND)))
    audio += leak * audio[:, ::-1]
    result = fake.transcribe(audio)
    assert texts(result) == [LONG, REPLY, SECOND, THIRD]
    assert result.segments[1].start == pytest.approx(2, abs=0.1)
    assert ({each.speaker for each in result.segments}, result.turns) == ({None}, ())
    assert list(fake.segments(audio)) == list(result.segments)
    assert texts(fake.transcribe(audio, start=0.7)) == texts(result)


ORDINARY = {
    "copies": lambda voice: (voice, voice / 2),
    "dead": lambda voice: (0 * voice, voice),
    "room": lambda voice: (in_a_room(voice, 1), in_a_room(voice, 2)),
    "noise": lambda voice: (voice, voice + noise(len(voice) / RATE, voice.std())),
    "turns": lambda voice: (join(voice, 12), join(12, voice)),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_without_overlap_the_model_hears_just_the_mix(fake, model, kind):
    data = mux("flac", channels(*ORDINARY[kind](sentences(3)[0])), codec="flac", layout="stereo")
    result, calls = fake.transcribe(data), sorted(call.seconds for call in model.calls)
    model.calls.clear()
    unbroken = [replace(segment, starts_paragraph=None) for segment in result.segments]
    assert replace(result, segments=unbroken) == fake.transcribe(load_audio(data))
    assert result.to("txt").count("\n\n") == (kind == "turns")
    assert calls == sorted(call.seconds for call in model.calls) != []


def test_the_mix_that_the_model_hears_has_no_echo(fake):
    voice = sentences(3)[0]
    result, alone = (
        fake.transcribe(channels(voice, gain * np.roll(voice, 4000))) for gain in (0.5, 0)
    )
    assert texts(result) == texts(alone) != []
    ends = [[segment.end for segment in each.segments] for each in (result, alone)]
    assert ends[0] == pytest.approx(ends[1], abs=0.05)


def test_the_channels_are_held_no_longer_than_a_span(fake, monkeypatch):
    held = []

    class Watched(Unmixed):
        def add(self, samples):
            super().add(samples)
            held.append(sum(len(block) for _, block in self._blocks) / RATE)

    monkeypatch.setattr(reading, "Unmixed", Watched)
    fake.transcribe(channels(*[join(sentences(12)[0], 30)] * 2))
    assert max(held) < 26 and held[-1] < 6


@pytest.mark.parametrize(
    ("format", "codec", "layout"),
    [
        ("flac", "flac", "5.0"),
        ("wav", "pcm_s16le", "5.0"),
        ("adts", "aac", "3.0"),
        ("ogg", "libopus", "5.0"),
    ],
)
@pytest.mark.parametrize("leak", [0, 0.2])
def test_microphones_are_not_surround_sound(fake, format, codec, layout, leak):
    count = int(layout[0])
    own = channels(*(join(0.5 + 3.6 * at, say(SENTENCES[at])) for at in range(count)))
    audio = np.roll(own + leak * (own.sum(axis=1, keepdims=True) - own), 2, axis=1)
    mixed = load_audio(data := mux(format, audio, codec=codec, layout=layout))
    for at in range(count):  # None is fainter than in the plain mean.
        part = slice(round((0.6 + 3.6 * at) * RATE), round((3 + 3.6 * at) * RATE))
        assert mixed[part].std() > 0.8 * audio.mean(axis=1)[part].std()
    assert texts(fake.transcribe(data)) == SENTENCES[:count]


def test_loud_effects_around_the_dialogue_are_still_turned_down():
    voice = sentences(2)[0]
    effects = noise(6 * len(voice) / RATE, 2 * voice.std()).reshape(-1, 6)
    effects[:, 2] = voice
    mixed = load_audio(mux("flac", effects, codec="flac", layout="5.1"))
    assert np.corrcoef(mixed[: len(voice)], voice)[0, 1] > 0.95


SIDES = join(say(FIRST), 4.5, say(THIRD)), join(3.7, say(SECOND))


@pytest.mark.parametrize(
    ("format", "codec"), [("mp4", "aac"), ("matroska", "aac"), ("ogg", "libopus")]
)
def test_tracks_that_take_turns_are_all_read(fake, format, codec):
    data = mux(format, *SIDES, codec=codec)
    for audio in (data, Pipe(data), load_audio(data)):
        result = fake.transcribe(audio)
        assert (texts(result), result.warnings, result.turns) == (SENTENCES[:3], (), ())


def test_a_mix_of_the_parts_is_left_unread_beside_them(fake):
    result = fake.transcribe(mux("matroska", *SIDES, channels(*SIDES).sum(axis=1)))
    assert texts(result) == SENTENCES[:3]
    assert result.warnings[0].startswith("only sound tracks 1, 2 were read; it also has track 3 (")


@pytest.mark.parametrize(
    ("other", "tags"),
    [
        (join(0.2, say(SECOND), 4.5, say(FOURTH)), {}),  # A dub.
        (SIDES[0] / 2, {}),
        (noise(9, 0.05), {}),
        (SIDES[1], {"languages": ["eng", "deu"]}),
        (SIDES[1], {"titles": ["", "Director's commentary"]}),
        (SIDES[1], {"roles": [av.stream.Disposition.default, av.stream.Disposition.comment]}),
    ],
)
def test_an_alternative_track_stays_unread(fake, other, tags):
    result = fake.transcribe(mux("matroska", SIDES[0], other, **tags))
    assert texts(result) == [FIRST, THIRD]
    assert result.warnings[0].startswith("only sound track 1 was read; it also has track 2")


def test_a_pipe_with_a_track_in_another_language_is_not_waited_for(fake):
    data = mux("matroska", *[sentences(12, gap=4)[0]] * 2, languages=["eng", "deu"])
    assert fake.transcribe(pipe := Pipe(data), end=8).text == FIRST
    assert pipe.data.tell() < len(data) / 2
