"""Ranges, tracks, surround sound, and keeping time where sound is lost."""

import io
import re

import av
import numpy as np
import pytest
import soundfile
from helpers.audio import RATE, Pipe, join, load, noise
from helpers.containers import find, mux, shifted, spoilt
from helpers.fake import SAMPLE_TEXT, SENTENCES, say, sentences

from asr_runtime import AsrError, load_audio
from asr_runtime.audio.reading import containers

SNDFILE = ["wav", "flac", "ogg", "mp3", "aiff", "caf", "w64", "rf64"]
FFMPEG = {"mp4": "aac", "matroska": "aac", "webm": "libopus", "adts": "aac", "mpegts": "aac"}


@pytest.fixture(scope="module")
def late(sample):
    """The sample, at 21 s."""
    return join(noise(20, 0.02), 1, sample, 1)


def as_file(kind, samples):
    if kind in FFMPEG:
        return mux(kind, samples, codec=FFMPEG[kind])
    soundfile.write(file := io.BytesIO(), samples, RATE, format=kind)
    return file.getvalue()


def with_hole(data):
    first, last = len(data) * 40 // 100, len(data) * 45 // 100
    return data[:first] + bytes(last - first) + data[last:]


@pytest.mark.parametrize("wrap", [io.BytesIO, Pipe])
@pytest.mark.parametrize("kind", [*SNDFILE, *FFMPEG])
def test_a_range_is_that_part_of_the_whole(late, kind, wrap, caplog):
    data = as_file(kind, late)
    whole, part = load_audio(wrap(data)), load_audio(wrap(data), 20.5, 23.25)
    assert (part.dtype, len(part)) == (np.float32, pytest.approx(2.75 * RATE, abs=2))
    assert find(part, whole) == pytest.approx(20.5, abs=0.002)
    assert not caplog.messages


@pytest.mark.parametrize("kind", FFMPEG)
def test_what_lies_outside_a_range_is_not_decoded(late, kind, monkeypatch):
    decoded, block = [], containers._block
    monkeypatch.setattr(containers, "_block", lambda f: decoded.append(f.time) or block(f))
    load_audio(as_file(kind, late), 15, 16)
    assert 13 < min(decoded) < max(decoded) < 20


def test_a_range_in_a_plain_file_reads_only_its_bytes(late):
    class Counting(io.BytesIO):
        count = 0

        def read(self, count):
            self.count += len(data := super().read(count))
            return data

    load_audio(file := Counting(as_file("wav", late)), 21, 22)
    assert file.count < len(file.getvalue()) / 5


@pytest.mark.parametrize("form", ["array", "wav", "mp4"])
def test_times_in_a_range_count_from_the_start_of_the_file(fake, form):
    audio, spoken = sentences(5, gap=2)
    start, end, seen = spoken[2][1] - 1, spoken[3][2] + 1, []
    result = fake.transcribe(
        audio if form == "array" else as_file(form, audio),
        start=start,
        end=end,
        progress=lambda *pair: seen.append(pair),
    )
    assert [segment.text for segment in result.segments] == SENTENCES[2:4]
    assert result.segments[1].start == pytest.approx(spoken[3][1], abs=0.15)
    assert (result.duration, result.warnings) == (pytest.approx(end, abs=0.01), ())
    assert seen[0][1] == seen[-1][0] == pytest.approx(end - start, abs=0.01)


def test_a_range_in_a_chained_ogg_file(late, sample):
    data = as_file("ogg", noise(7, 0.02)) + as_file("ogg", late)
    assert find(sample, load_audio(data, 26)) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp4", "adts"])
def test_a_range_may_end_past_the_file_but_not_start_there(fake, sample, kind):
    assert fake.transcribe(as_file(kind, sample), end=500).text == SAMPLE_TEXT
    with pytest.raises(AsrError, match="the start, 500 s, lies past the end"):
        fake.transcribe(as_file(kind, sample), start=500)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": -1}, "start must be a number"),
        ({"start": "1:00"}, "start must be a number"),
        ({"end": np.nan}, "end must be a number"),
        ({"start": 2, "end": 2}, "must come after"),
        ({"track": 0}, "from 1, or 'all'"),
        ({"track": True}, "from 1, or 'all'"),
        ({"track": [1, 2]}, "from 1, or 'all'"),
        ({"track": 2}, "no sound track 2; it has only 1"),
    ],
)
def test_a_wrong_selection_is_explained(fake, sample, keywords, message):
    for audio in (sample, as_file("wav", sample), as_file("mp4", sample)):
        with pytest.raises(AsrError, match=message):
            fake.transcribe(audio, **keywords)


@pytest.mark.parametrize(
    ("format", "change", "phrase"),
    [("matroska", lambda packet: None, "missing"), ("mp4", spoilt, "damaged")],
)
def test_single_lost_frames_do_not_shift_later_sound(late, sample, format, change, phrase):
    data = mux(
        format, late, picture=25, tamper=lambda p, n: change(p) if n % 50 == 49 < n < 900 else p
    )
    whole, (samples, (warning,)) = load(mux(format, late, picture=25))[0], load(data)
    assert find(sample, samples) == pytest.approx(find(sample, whole), abs=0.01)
    assert re.fullmatch(rf"2\.1 to 19\.2 s: sound is {phrase}.* in 17 places; 0\.36 s .*", warning)
    assert find(sample, load_audio(data, 20)) == pytest.approx(find(sample, whole) - 20, abs=0.01)


def test_losses_far_apart_are_each_reported_with_their_place(late):
    _, warnings = load(mux("matroska", late, tamper=lambda p, n: None if n in (99, 900) else p))
    assert [warning.split(":")[0] for warning in warnings] == ["at 2.1 s", "at 19.2 s"]


@pytest.mark.parametrize("kind", ["flac", "ogg", "webm", "mp4", "mpegts"])
def test_a_hole_keeps_time_and_is_not_called_cut_short(late, sample, kind):
    data = as_file(kind, late)
    samples, (warning,) = load(with_hole(data))
    assert find(sample, samples) == pytest.approx(find(sample, load(data)[0]), abs=0.01)
    assert 8 < float(re.match(r"([\d.]+) to [\d.]+ s: sound is", warning)[1]) < 11


@pytest.mark.parametrize("kind", ["mp3", "adts"])
def test_a_hole_in_a_stream_without_a_clock_says_that_times_are_off(late, kind):
    _, warnings = load(with_hole(as_file(kind, late)))
    place = r"(at|(9|10)\.\d to) (9|10)\.\d s"  # A lost frame may lie across two tenths.
    assert re.match(rf"{place}: sound is damaged.*later times may be early", warnings[0])
    assert "cut short" not in " ".join(warnings)


@pytest.mark.parametrize("kind", ["caf", "w64", "rf64"])
def test_more_formats_that_are_cut_short(late, kind):
    data = as_file(kind, late)
    assert load(data)[1] == []
    assert "cut short; only its first 12." in load(data[: len(data) // 2])[1][0]


def test_an_ogg_file_is_cut_short_even_if_one_of_its_tracks_has_ended(late):
    data = mux("ogg", late, late[:RATE], codec="libopus")
    assert "cut short" not in load(data)[1][-1]
    assert "cut short" in load(data[: data.rindex(b"OggS\0\4")])[1][-1]


def test_uneven_timestamps_are_no_loss(late):
    random = np.random.default_rng(0)
    uneven = mux(
        "matroska", late, tamper=lambda p, n: shifted(p, random.uniform(0, 0.02) * (n > 3))
    )
    samples, warnings = load(uneven)
    assert (len(samples), warnings) == (len(load(mux("matroska", late))[0]), [])


@pytest.mark.parametrize("pace", [0.997, 1.003])
def test_a_clock_that_runs_at_another_pace_is_followed(late, sample, pace):
    def stretch(packet, number):
        return shifted(packet, float(packet.pts * packet.time_base) * (pace - 1))

    (samples, warnings), usual = load(mux("matroska", late, tamper=stretch)), mux("matroska", late)
    expected = find(sample[:4000], load(usual)[0]) * pace
    assert (find(sample[:4000], samples), warnings) == (pytest.approx(expected, abs=0.035), [])


def test_a_clock_that_starts_again_loses_nothing(sample):
    part = mux("mpegts", join(sample, 2))
    assert len(load(part * 2)[0]) == pytest.approx(2 * len(load(part)[0]), abs=0.05 * RATE)


@pytest.mark.parametrize("format", ["matroska", "mp4"])
def test_tracks_of_different_lengths_are_not_cut_short(fake, format):
    data = mux(format, say(SENTENCES[0]), join(9, say(SENTENCES[1])), picture=20)
    for track, texts in ((1, SENTENCES[:1]), (2, SENTENCES[1:2]), ("all", SENTENCES[:2])):
        for audio in (data, Pipe(data)):
            result = fake.transcribe(audio, track=track)
            assert ([segment.text for segment in result.segments], result.warnings) == (texts, ())
    assert [segment.speaker for segment in result.segments] == ["A", "B"]
    assert result.segments[1].start == pytest.approx(9, abs=0.2)
    assert fake.transcribe(load_audio(data, track="all")).text == result.text


def test_a_video_that_is_cut_short_still_says_so(late):
    data = mux("matroska", late, late, picture=25)
    assert any("cut short" in warning for warning in load(data[: len(data) // 2])[1])


def test_other_tracks_are_named_even_if_the_default_is_silent(fake, sample):
    result = fake.transcribe(mux("matroska", 0 * sample, sample, titles=["", "Interpreter"]))
    assert result.text == ""
    assert "it also has track 2 (Interpreter)" in result.warnings[0]


@pytest.mark.parametrize(
    ("format", "codec"), [("wav", "pcm_s16le"), ("flac", "flac"), ("mp4", "ac3")]
)
def test_surround_sound_is_mixed_for_its_centre(fake, format, codec):
    centre, other = join(0.5, say(SENTENCES[0]), 0.5), join(0.5, say(SENTENCES[1]), 3)
    channels = np.stack([centre if at == 2 else other[: len(centre)] / 2 for at in range(6)], 1)
    mixed = load_audio(mux(format, channels, codec=codec, layout="5.1(side)"))
    assert fake.transcribe(mixed).text == SENTENCES[0]


@pytest.mark.parametrize("channel", [0, 3, 4])
def test_a_voice_outside_an_unused_centre_is_kept_at_its_level(sample, channel):
    data = mux("flac", np.eye(6, dtype="f4")[channel] * sample[:, None], codec="flac", layout="5.1")
    assert load_audio(data).std() > 0.15 * sample.std()


def test_channels_without_a_layout_are_averaged(sample):
    data = as_file("wav", np.eye(6, dtype="f4")[2] * sample[:, None])
    assert av.open(io.BytesIO(data)).streams.audio[0].codec_context.layout.name == "6 channels"
    np.testing.assert_allclose(load_audio(data), sample / 6, atol=1e-4)


def test_a_range_is_warned_only_of_its_own_holes(late, caplog):
    data = mux("matroska", late, tamper=lambda p, n: None if 150 < n < 400 else p)
    load_audio(data, end=2), load_audio(data, start=10)
    assert not caplog.messages
    load_audio(data, start=6)
    assert caplog.messages[0].startswith("6.0 to 8.5 s: sound is missing")


def test_a_long_gap_keeps_time_where_the_file_states_it_and_is_warned_of_elsewhere(sample):
    def jump(packet, number):
        return shifted(packet, 700 * (number > 100))

    audio = join(3, sample)
    assert find(sample, load_audio(mux("matroska", audio, tamper=jump), 702)) == pytest.approx(
        1, abs=0.05
    )
    samples, warnings = load(data := mux("mpegts", audio, tamper=jump))
    assert warnings == ["at 2.2 s: the clock jumps by 700 s, which is left out"]
    assert find(load_audio(data, 4), samples) == pytest.approx(4, abs=0.01)


def test_a_track_that_cannot_be_decoded_hides_no_other(fake, sample):
    data = mux("mp4", sample, sample, tamper=lambda p, _: p if p.stream.index else spoilt(p))
    with pytest.raises(AsrError, match="it also has track 2"):
        fake.transcribe(data)
    result = fake.transcribe(data, track="all")
    assert (result.to("txt"), "track 1" in result.warnings[0]) == (f"B: {SAMPLE_TEXT}\n", True)


def test_speakers_keep_their_letters_in_a_range(fake, sample):
    later = join(6, sample)[:, None] * np.float32([1, 0])
    data = mux("matroska", np.zeros((RATE, 2), np.float32), later, layout="stereo")
    result = fake.transcribe(data, start=5, track="all", split_channels=True)
    assert [turn.speaker for turn in result.turns] == ["C"]


@pytest.mark.parametrize("kind", ["mp4", "matroska"])
def test_tags_in_any_code_page_are_read(sample, kind, caplog):
    titles = ["Caf~", "Kommentar f~r alle"] if kind == "matroska" else []
    data = mux(kind, *[sample] * max(len(titles), 1), titles=titles).replace(b"Lavf", b"L\xe4\xfcf")
    data = data.replace(b"Caf~", b"Caf\xe9").replace(b" f~r", b" f\xfcr")
    assert len(load_audio(data)) == pytest.approx(len(sample), abs=0.1 * RATE)
    assert ["track 2" in m and m.isprintable() for m in caplog.messages] == [True] * bool(titles)
