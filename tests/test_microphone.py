"""The microphone: end to end through PortAudio and PulseAudio, and faults through a stand-in."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from support import (
    RATE,
    SAMPLE,
    SAMPLE_WORDS,
    SENTENCES,
    assert_one_line,
    join,
    needed,
    read_until,
    run,
    say,
    start,
    words,
)

from asr_runtime import AsrError, Partial, Segment
from asr_runtime.live import microphone
from asr_runtime.live.devices import find_device


@pytest.fixture
def room(monkeypatch):
    """A private sound server whose default input hears what is played."""
    needed(shutil.which("pulseaudio") and shutil.which("paplay"), "PulseAudio is not installed")
    with tempfile.TemporaryDirectory() as folder:  # Short, as the path of a socket must be.
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        monkeypatch.setenv("PULSE_SERVER", f"unix:{folder}/pulse/native")
        modules = ["-L", "module-native-protocol-unix", "-L", "module-null-sink sink_name=room"]
        server = subprocess.Popen(
            ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", *modules]
        )
        try:
            while subprocess.call(["pactl", "set-default-source", "room.monitor"]):
                assert server.poll() is None
                time.sleep(0.1)
            yield server
        finally:
            server.kill()
            server.wait()


def test_the_command_hears_the_room(room, base, tmp_path):
    assert "pulse" in run("transcribe", "--list-devices").stdout
    assert_one_line(run("transcribe", "--mic", "--input-device", "tuba"), 2, "--list-devices")
    with start("transcribe", "--mic", "-o", tmp_path, "-f", "vtt") as process:
        assert process.stderr.readline().startswith(b"Listening")
        subprocess.run(["paplay", "-d", "room", SAMPLE], check=True)
        assert words(read_until(process, b"\n").decode()) == SAMPLE_WORDS
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert "lazy dog" in next(tmp_path.glob("*.vtt")).read_text()


def test_a_sound_server_that_dies_ends_the_command_with_its_text_kept(room, base, tmp_path):
    with start("transcribe", "--mic", "--input-device", "PULSE", "-o", tmp_path) as process:
        process.stderr.readline()
        subprocess.run(["paplay", "-d", "room", SAMPLE], check=True)
        read_until(process, b"\n")
        room.kill()
        assert process.wait(60) == 1
        assert b"plug it back in" in process.stderr.read()
    assert words(next(tmp_path.glob("*.txt")).read_text()) == SAMPLE_WORDS


def test_files_work_without_portaudio(tiny, tmp_path):
    Path(tmp_path, "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    assert_one_line(run("transcribe", "--mic", env=env), 1, "libportaudio2")
    assert words(run("transcribe", SAMPLE, "-m", "whisper-tiny", env=env).stdout) == SAMPLE_WORDS


class FakePortAudio:
    """A sound card that takes only 44.1 kHz stereo, and delivers audio when a test says so."""

    PortAudioError = LookupError
    default = SimpleNamespace(device=(1, 0))

    def __init__(self):
        self.inputs = {"Speakers": 0, "USB Microphone": 2, "Webcam microphone": 1}
        self.closed = False

    def query_devices(self):
        shared = {"hostapi": 0, "default_samplerate": 44_100.0}
        return [{"name": n, "max_input_channels": c, **shared} for n, c in self.inputs.items()]

    def query_hostapis(self, number):
        return {"name": "Fake"}

    def InputStream(self, *, samplerate, channels, blocksize, callback, **settings):
        if (samplerate, channels) != (44_100, 2):
            raise self.PortAudioError("Invalid sample rate")
        self.blocksize, self.callback = blocksize, callback
        return SimpleNamespace(start=lambda: None, close=lambda: setattr(self, "closed", True))

    def deliver(self, audio, overflow=False):
        stereo = np.repeat(soxr.resample(audio, RATE, 44_100)[:, None], 2, axis=1)
        for block in np.split(stereo, range(self.blocksize, len(stereo), self.blocksize)):
            self.callback(block, len(block), None, SimpleNamespace(input_overflow=overflow))
            block[:] = np.nan  # PortAudio reuses its buffer.


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", fake := FakePortAudio())
    return fake


def texts(events):
    return [words(event.text) for event in events if isinstance(event, Segment)]


def test_devices_by_name_or_number(card, moonshine):
    assert [find_device(wanted).number for wanted in (None, 2, "2", "webcam")] == [1, 2, 2, 2]
    for wanted, message in [
        ("micro", "several"),
        (0, "no input device '0'"),
        ("webcam", "cannot open"),
    ]:
        with pytest.raises(AsrError, match=message):
            moonshine.listen(wanted)
    card.inputs = {}
    with pytest.raises(AsrError, match="connect a microphone"):
        moonshine.listen()


def test_a_stalled_reader_skips_partials_but_no_audio(card, moonshine):
    with moonshine.listen() as listener:
        card.deliver(join(say(SENTENCES[0]), 1, say(SENTENCES[1])))
        threading.Thread(target=listener.stop).start()
        events = list(listener)
    assert texts(events) == [words(text) for text in SENTENCES[:2]]
    assert sum(isinstance(event, Partial) for event in events) <= 1
    assert (listener.lost_seconds, card.closed) == (0, True)


def test_real_loss_is_counted_and_times_stay_right(card, moonshine, sample, monkeypatch, caplog):
    monkeypatch.setattr(microphone, "LONGEST_BACKLOG", 4)
    with moonshine.listen() as listener:
        card.deliver(join(sample, 7 - len(sample) / RATE))
        next(listener)
        card.deliver(join(0.032), overflow=True)
        card.deliver(sample)
        listener.stop()
        *_, last = listener
    assert listener.lost_seconds == pytest.approx(3.03, abs=0.05)
    assert last.start == pytest.approx(7.07, abs=0.1)
    assert "audio were lost" in caplog.text


def test_mute_and_async_iteration(card, moonshine):
    async def converse():
        heard = []
        with moonshine.listen() as listener:
            card.deliver(say(SENTENCES[0]))
            listener.mute()
            card.deliver(say(SENTENCES[1]))
            async for event in listener:
                heard.append(event)
                if len(texts(heard)) == 1 and isinstance(event, Segment):
                    listener.unmute()
                    card.deliver(say(SENTENCES[2]))
                    listener.stop()
        return heard

    assert texts(asyncio.run(converse())) == [words(SENTENCES[0]), words(SENTENCES[2])]


def test_an_unplugged_device_gives_the_last_words_and_then_an_error(
    card, moonshine, sample, monkeypatch
):
    monkeypatch.setattr(microphone, "LONGEST_STALL", 0.2)
    events = []
    with moonshine.listen() as listener, pytest.raises(AsrError, match="plug it back in"):
        card.deliver(sample)
        for event in listener:
            events.append(event)
    assert texts(events) == [SAMPLE_WORDS]


def test_only_zeros_suggest_a_missing_permission(card, moonshine, caplog):
    with moonshine.listen() as listener:
        card.deliver(join(5))
        listener.stop()
        assert list(listener) == []
    assert "Privacy & Security" in caplog.text
