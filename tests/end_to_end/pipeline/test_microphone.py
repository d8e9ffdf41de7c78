"""The microphone, through the real PortAudio and a PulseAudio server."""

import signal
import subprocess

import pytest
from helpers.audio import SAMPLE
from helpers.commands import assert_one_line, read_until, run, start
from helpers.room import opened_room
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS


@pytest.fixture
def room():
    with opened_room() as room:
        yield room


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
