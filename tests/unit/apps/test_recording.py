"""The parts of `asr-runtime record` that need no sound server."""

import errno
import io
import logging
import os
import queue
import shutil
import threading
from functools import partial

import numpy as np
import pytest
import soundfile
from helpers.audio import RATE, noise, silence
from helpers.clocks import arrivals, ticks
from helpers.fake import sentences

from asr_runtime import AsrError, OptionError, load_audio
from asr_runtime.apps.desktop.meeting.clocks import InStep
from asr_runtime.apps.desktop.meeting.flac import FlacWriter, GrowingFlac
from asr_runtime.apps.desktop.meeting.messages import Arrived, Exited
from asr_runtime.apps.desktop.meeting.processes import Child
from asr_runtime.apps.desktop.meeting.sides import capture_input
from asr_runtime.apps.desktop.meeting.silences import SilenceWatch
from asr_runtime.audio.source import Block


def in_step(seconds, drift=0.0, **troubles):
    """Each side's ticks, and the longest time for which nothing could be written."""
    sides, blocks, times = InStep(2), [], []
    for side, arrived in arrivals(seconds, drift, rates=(RATE, RATE), **troubles):
        sides.add(side, arrived)
        if len(block := sides.take(arrived.at)):
            blocks.append(block)
            times.append(arrived.at)
    return *ticks([*blocks, sides.finish()]), np.diff(times).max()


@pytest.mark.parametrize("drift", [200e-6, -200e-6])
def test_drifting_clocks_stay_in_step(drift):
    near, far, _ = in_step(405, drift)
    assert len(near) == len(far) == 40
    assert np.abs(near - far).max() < 0.025  # Left alone, they would be 80 ms apart.


def test_equal_clocks_are_left_alone_for_the_sake_of_the_echo():
    near, far, _ = in_step(125)
    assert np.ptp(near - far) < 1.5 / RATE


@pytest.mark.parametrize("kind", ["gaps", "microphone_gaps"])
def test_a_side_that_delivers_nothing_holds_nothing_up_and_comes_back_in_its_place(kind):
    near, far, longest_wait = in_step(65, **{kind: [(12, 12.2), (25, 44)]})
    whole, broken = (near, far) if kind == "gaps" else (far, near)
    assert broken == pytest.approx(whole[[0, 1, 4, 5]], abs=0.02)
    assert longest_wait < 1.2


def test_sound_that_only_comes_late_gets_no_silence():
    near, far, _ = in_step(45, stalls=[(18, 23), (31, 31.3)])
    assert np.diff([near, far]) == pytest.approx(10, abs=0.002)


def test_a_night_asleep_is_left_out():
    sides, length = InStep(2), 0
    for at in (*np.arange(0, 3, 0.1), *np.arange(30_000, 30_003, 0.1)):
        for side in (0, 1):
            sides.add(side, Arrived(Block(np.ones((RATE // 10, 1), np.float32), RATE), at))
        length += (sides.take(at) > 0.5).sum(axis=0)
    assert [*length + (sides.finish() > 0.5).sum(axis=0)] == [6 * RATE] * 2


@pytest.fixture
def sound():
    levels = np.random.default_rng(0).integers(-9000, 9000, (5 * RATE, 2))
    return (levels / 32768).astype(np.float32)


def write(file, sound):
    for at in range(0, len(sound), 700):
        file.write(sound[at : at + 700])


def test_the_file_is_whole_at_every_moment_and_exact_at_the_end(tmp_path, sound):
    file = FlacWriter(path := tmp_path / "a.flac", 2)
    write(file, sound)
    crashed = shutil.copy(path, tmp_path / "crashed.flac")
    file.close()
    kept, _ = soundfile.read(crashed, dtype="float32")
    assert len(kept) > len(sound) - 0.7 * RATE and (kept == sound[: len(kept)]).all()
    assert len(load_audio(crashed)) == len(kept)
    assert (soundfile.read(path, dtype="float32")[0] == sound).all()
    with pytest.raises(OptionError, match="exists"):
        FlacWriter(path, 2)


@pytest.mark.parametrize("is_freed", [True, False])
def test_a_full_disk_costs_nothing_if_room_is_made(tmp_path, sound, monkeypatch, caplog, is_freed):
    class Small(io.FileIO):
        room = 150_000

        def write(self, data):
            if self.tell() >= self.room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data[: self.room - self.tell()])

    monkeypatch.setattr(io, "FileIO", Small)
    write(file := FlacWriter(path := tmp_path / "a.flac", 2), sound)
    assert ["make room" in message for message in caplog.messages] == [True]

    def make_room():
        Small.room += 100_000
        return True

    if is_freed:
        file.close(waits=make_room)
    else:
        with pytest.raises(AsrError, match=r"the end of .* is lost: No space"):
            file.close()
    kept, _ = soundfile.read(path, dtype="float32")
    assert len(kept) >= (5 if is_freed else 1.5) * RATE and (kept == sound[: len(kept)]).all()


def test_a_growing_file_is_transcribed_as_the_finished_one(tmp_path, fake):
    sound = sentences(6)[0][:, None]
    file, is_complete = FlacWriter(path := tmp_path / "a.flac", 1), threading.Event()
    write(file, sound[: 12 * RATE])

    def go_on(done, total):
        if not is_complete.is_set():
            write(file, sound[12 * RATE :])
            file.close()
            is_complete.set()

    with GrowingFlac(path, is_complete) as growing:
        result = fake.transcribe(growing, progress=go_on)
    assert result == fake.transcribe(path) and len(result.segments) == 6


def test_a_silent_side_gets_one_warning_soon_and_a_listener_more_time(caplog):
    caplog.set_level(logging.INFO, "asr_runtime")
    watch, said = SilenceWatch("the microphone", "unmute it"), []
    for second in range(1, 200):
        watch.hear(noise(1, 0.01) if second == 40 else silence(1) + 0.1)
        said += [(second, message) for message in caplog.messages]
        caplog.clear()
    assert said == [
        (15, "the microphone has been silent for 15 s; unmute it"),
        (40, "the microphone has sound now"),
        (160, "the microphone has been silent for 120 s; unmute it"),
    ]


class WaitingJob:
    def __reduce__(self):  # A child cannot import the tests.
        return eval, ("lambda parent: (parent.send('running'), parent.wants_end.wait())",)


def test_a_childs_error_and_its_crash_both_reach_its_parent():
    messages = queue.SimpleQueue()
    Child(partial(capture_input, "no such microphone"), messages.put)
    assert isinstance(last := messages.get(timeout=120), Exited)
    assert "input device" in str(last.error) or "PortAudio" in str(last.error)
    child = Child(WaitingJob(), messages.put)
    # Killed as it starts, it can leave Wine's console behind, which holds its pipe open.
    assert messages.get(timeout=120) == "running"
    child.kill()
    assert "unexpectedly" in str(messages.get(timeout=120).error)
