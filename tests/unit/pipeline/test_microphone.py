"""The microphone and its faults, through a stand-in for PortAudio."""

import asyncio
import os
import sys
import threading
from pathlib import Path

import pytest
from helpers.audio import RATE, SAMPLE, join
from helpers.commands import assert_one_line, run
from helpers.fake import SAMPLE_WORDS, SENTENCES, say
from helpers.portaudio import FakePortAudio
from helpers.scoring import words

from asr_runtime import AsrError, Partial, Segment
from asr_runtime.pipeline.live import microphone
from asr_runtime.pipeline.live.devices import find_device


def test_files_work_without_portaudio(tmp_path):
    Path(tmp_path, "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    assert_one_line(run("fake-transcribe", "--mic", env=env), 1, "libportaudio2")
    assert words(run("fake-transcribe", SAMPLE, env=env).stdout) == SAMPLE_WORDS


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", stand_in := FakePortAudio())
    return stand_in


def texts(events):
    return [words(event.text) for event in events if isinstance(event, Segment)]


def test_devices_by_name_or_number(card, fake):
    assert [find_device(wanted).number for wanted in (None, 2, "2", "webcam")] == [1, 2, 2, 2]
    for wanted, message in [
        ("micro", "several"),
        (0, "no input device '0'"),
        ("webcam", "cannot open"),
    ]:
        with pytest.raises(AsrError, match=message):
            fake.listen(wanted)
    card.inputs = {}
    with pytest.raises(AsrError, match="connect a microphone"):
        fake.listen()


def test_a_stalled_reader_skips_partials_but_no_audio(card, fake):
    with fake.listen() as listener:
        card.deliver(join(say(SENTENCES[0]), 1, say(SENTENCES[1])))
        threading.Thread(target=listener.stop).start()
        events = list(listener)
    assert texts(events) == [words(text) for text in SENTENCES[:2]]
    assert sum(isinstance(event, Partial) for event in events) <= 1
    assert (listener.lost_seconds, card.closed) == (0, True)


def test_real_loss_is_counted_and_times_stay_right(card, fake, sample, monkeypatch, caplog):
    monkeypatch.setattr(microphone, "LONGEST_BACKLOG", 4)
    with fake.listen() as listener:
        card.deliver(join(sample, 7 - len(sample) / RATE))
        next(listener)
        card.deliver(join(0.032), overflow=True)
        card.deliver(sample)
        listener.stop()
        *_, last = listener
    assert listener.lost_seconds == pytest.approx(3.03, abs=0.05)
    assert last.start == pytest.approx(7.07, abs=0.1)
    assert "audio were lost" in caplog.text


def test_mute_and_async_iteration(card, fake):
    async def converse():
        heard = []
        with fake.listen() as listener:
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
    card, fake, sample, monkeypatch
):
    monkeypatch.setattr(microphone, "LONGEST_STALL", 0.2)
    events = []
    with fake.listen() as listener, pytest.raises(AsrError, match="plug it back in"):
        card.deliver(sample)
        for event in listener:
            events.append(event)
    assert texts(events) == [SAMPLE_WORDS]


def test_only_zeros_suggest_a_missing_permission(card, fake, caplog):
    with fake.listen() as listener:
        card.deliver(join(5))
        listener.stop()
        assert list(listener) == []
    assert "Privacy & Security" in caplog.text
