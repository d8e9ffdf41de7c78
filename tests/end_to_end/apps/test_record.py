"""`asr-runtime record`, on a virtual microphone and loudspeakers."""

import os
import select
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
import soundfile
from helpers.audio import RATE, join, noise, silence
from helpers.commands import assert_one_line, run, send, start, wait_until
from helpers.meetings import Recorder, opened_devices
from helpers.needs import moonshine_folder, speaker_model
from helpers.scoring import wer, words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import Recognizer


@pytest.fixture
def devices():
    with opened_devices() as devices:
        yield devices


@pytest.fixture
def models():
    return ["-m", moonshine_folder("checkpoint"), "--speaker-model", speaker_model()]


@pytest.fixture
def unusable(tmp_path):
    """A model that fails only once it is loaded."""
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text("{}")
    return ["-m", folder, "--speaker-model", speaker_model()]


def loud_seconds(samples):
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160, samples.shape[1])
    return (frames.std(axis=1) > 0.02).sum(axis=0) / 100


def test_both_sides_are_recorded_and_end_as_the_transcript_of_the_file(
    devices, models, speech, tmp_path
):
    (near, *_), (far, later, *_) = speech.readers(2)
    recognizer = Recognizer(moonshine_folder("checkpoint"), speaker_model=speaker_model())
    with Recorder(tmp_path / "notes" / "monday", *models) as recorder:
        devices.play(join(far, 0.5), "loudspeakers")
        devices.plug_in("headphones")
        devices.play(join(near, 0.5))
        recorder.wait_for("now recorded from 'headphones'")
        devices.play(join(later, 0.5), "headphones")
        assert recorder.stop() == 0, recorder.messages
    files = sorted(path.name for path in (tmp_path / "notes").iterdir())
    assert files == ["monday.flac", "monday.json", "monday.md"]
    result = recorder.transcript
    whole = recognizer.transcribe(
        tmp_path / "notes/monday.flac", diarize=True, word_timestamps=True
    )
    assert (result.segments, result.source_digest) == (whole.segments, whole.source_digest)
    assert result.source == "monday.flac"
    for name, sounds in (("A", (far, later)), ("B", (near,))):
        said = [" ".join(recognizer.transcribe(sound).text for sound in sounds)]
        assert wer(said, [" ".join(s.text for s in result.segments if s.speaker == name)]) < 15
        own = (line for line in recorder.captions if line.startswith("B") == (name == "B"))
        shown = (line.partition(": ")[2] for line in own)  # The far side may get several letters.
        assert wer(said, [" ".join(shown)]) < 20, recorder.captions


def test_the_recording_outlasts_the_model_the_sound_server_and_a_crash(devices, unusable, tmp_path):
    burst = np.stack([noise(2, 0.1)] * 2, axis=1)
    with Recorder(tmp_path / "a", *unusable, waits_for="the recording goes on") as recorder:
        devices.kill()
        devices.open()
        wait_until(lambda: sum("now recorded" in line for line in recorder.messages) == 2)
        (main := psutil.Process(recorder.process.pid)).suspend()  # The slowest of machines.
        devices.talk(np.concatenate([0 * burst, burst]))
        wait_until(lambda: min(loud_seconds(recorder.samples)) > 1.85, 30)
        for process in [*main.children(recursive=True), main]:
            with suppress(psutil.NoSuchProcess):  # It has ended with its parent.
                process.kill()
    assert loud_seconds(recorder.samples) == pytest.approx([2, 2], abs=0.15)


def test_sound_that_is_still_on_its_way_at_the_end_is_recorded(devices, unusable, tmp_path):
    with Recorder(tmp_path / "a", *unusable, waits_for="the recording goes on") as recorder:
        devices.play(silence(2), "loudspeakers")
        children = psutil.Process(recorder.process.pid).children()
        capturers = [capturer for child in children for capturer in child.children()]
        assert len(capturers) == 2
        for capturer in capturers:
            capturer.suspend()
        devices.play(join(noise(1, 0.1), 0.3), "loudspeakers")
        send(recorder.process, "SIGINT")
        time.sleep(0.6)  # Longer than sound usually takes.
        for capturer in capturers:
            with suppress(psutil.NoSuchProcess):
                capturer.resume()
        recorder.wait()
    assert loud_seconds(recorder.samples) == pytest.approx([0, 1], abs=0.1)


@pytest.mark.parametrize("mishap", ["full output", "closed terminal"])
def test_no_mishap_of_the_captions_costs_sound_or_text(devices, models, sample, tmp_path, mishap):
    soundfile.write(quiet := tmp_path / "quiet.wav", silence(2), RATE)
    flags = ["record", tmp_path / "a", "--no-system", "--voice", f"Al={quiet}", *models]
    terminal, screen = os.openpty()
    shown = bytearray()

    def shows(text):
        while select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 9999))
        return text in b" ".join(shown.split())

    with open("/dev/full", "w") as full:
        output = full if mishap == "full output" else screen
        process = start("asr-runtime", *flags, stdout=output, stderr=screen)
    with process:
        wait_until(lambda: shows(b"Listening to") and shows(b"get a letter"))
        (tmp_path / "a.flac").rename(tmp_path / "b.flac")
        devices.play(join(2, sample, 1))
        if output is full:
            wait_until(lambda: shows(b"no captions"))
        os.close(screen)
        os.close(terminal)
        devices.play(join(sample, 1))
        send(process, "SIGHUP")
        assert process.wait(120) == 0
    assert words((tmp_path / "a.md").read_text()).count(SAMPLE_WORDS) == 2


def test_no_process_outlives_the_command_and_the_microphone_can_be_alone(
    devices, unusable, tmp_path
):
    flags = ["--no-system", *unusable]
    with Recorder(tmp_path / "a", *flags, waits_for="the recording goes on") as recorder:
        devices.play(join(2, noise(1, 0.1), 0.3))
        children = psutil.Process(recorder.process.pid).children(recursive=True)
        recorder.stop("SIGKILL")

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: children and all(map(has_ended, children)))
    assert loud_seconds(recorder.samples) == pytest.approx([1], abs=0.1)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["taken"], "taken.md exists"),
        (["taken.flac"], "taken.md exists"),
        (["a/"], "must end in a file's name"),
        (["a", "-f", "mp3"], "--format"),
        (["a", "--input-device", "harp"], "no input device 'harp'"),
        (["a", "--system-device", "harp"], "choose from 'loudspeakers'"),
    ],
)
def test_a_mistake_is_reported_before_the_meeting(devices, tmp_path, flags, phrase):
    (tmp_path / "taken.md").write_text("mine")
    assert_one_line(run("asr-runtime", "record", *flags, cwd=tmp_path), 2, phrase)
    assert [path.name for path in tmp_path.iterdir()] == ["taken.md"]
