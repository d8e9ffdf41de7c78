"""The parts of `asr-runtime dictate` that need no desktop."""

import json
import sys
import time
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client

import numpy as np
import pytest
from helpers.audio import join
from helpers.commands import wait_until
from helpers.fake import SENTENCES, FakeModel, say, transcriber_of
from helpers.portaudio import FakePortAudio

from asr_runtime import AsrError, OptionError
from asr_runtime.apps.desktop import push_to_talk, remote
from asr_runtime.apps.desktop.commands import Discard, Shortcut, Start, Stop, Toggle
from asr_runtime.apps.desktop.gestures import Gestures
from asr_runtime.apps.desktop.joining import Joiner
from asr_runtime.apps.desktop.keyboards import key_name
from asr_runtime.apps.desktop.push_to_talk import PushToTalk
from asr_runtime.options import Options
from asr_runtime.pipeline.live.listener import Listener
from asr_runtime.pipeline.live.microphone import Microphone
from asr_runtime.pipeline.live.stream import Stream


def pressed(script, toggles=False):
    """A key goes down with + and up with -. A number is that many seconds."""
    sent, now = [], 100.0
    gestures = Gestures(sent.append, key="ctrl_r", toggles=toggles, clock=lambda: now)
    for word in script.split():
        if word.isdigit():
            now += int(word)
        elif word[1:] == "own":
            gestures.own_key(word[0] == "+")
        elif word[0] in "+-":
            gestures.modifier(word[1:], word[0] == "+")
        else:
            getattr(gestures, word)()
    return gestures, [type(command) for command in sent]


@pytest.mark.parametrize(
    ("script", "held", "toggled"),
    [
        ("+own +own +own -own", [Start, Stop], [Toggle]),
        ("+own other other -own", [Start, Shortcut], []),
        ("+own +shift -own -shift", [Start, Shortcut], []),
        ("+shift +own -shift -own", [], []),
        ("+own escape +own -own", [Start, Discard], [Discard]),
        ("+ctrl +own -ctrl -own", [Start, Stop], [Toggle]),
        ("+shift other release_modifiers +own -own", [Start, Stop], [Toggle]),
        ("+own 60 +own -own", [Start, Shortcut, Start, Stop], [Toggle]),  # A release was lost.
        ("+cmd other 11 +own -own", [Start, Stop], [Toggle]),  # The screen was locked.
    ],
)
def test_the_key_counts_only_when_it_is_alone(script, held, toggled):
    assert (pressed(script)[1], pressed(script, toggles=True)[1]) == (held, toggled)


def test_a_paste_waits_for_the_modifiers():
    for script in ("+alt", "+ctrl", "+own 60", "+alt +shift -alt"):
        assert not pressed(script)[0].are_keys_up
    for script in ("+alt -alt", "+own -own", "+alt 11"):
        assert pressed(script)[0].are_keys_up


def test_a_desktops_shortcut_does_not_count_as_typing():
    for script, has_moved in (
        ("other", False),
        ("other 5 other", True),
        ("other other", True),
        ("", False),
    ):
        gestures, _ = pressed(f"note_paste {script}")
        gestures.note_remote(100.0 + 5 * ("5" in script))
        assert gestures.may_have_moved is has_moved


@pytest.mark.parametrize(
    ("texts", "pieces"),
    [
        (["One.", "Two."], ["One.", " Two."]),
        (["はい。", "そうです。", "OK."], ["はい。", "そうです。", " OK."]),
        (["One.\n", "\n\n", "Two.\n"], ["One.", "", "\n\n\nTwo."]),
        (["One", ", two.", ". Three (", "four", ")."], ["One", ", two.", " Three (", "four", ")."]),
        (["ls\r", "a\x1b[201~\nb \n "], ["ls", " a [201~\nb"]),
    ],
)
def test_dictations_join_and_never_end_in_a_break(texts, pieces):
    joiner = Joiner(carries_breaks=True)
    assert [joiner.piece(text, goes_on=True) for text in texts] == pieces
    assert joiner.piece("Elsewhere.", goes_on=False) == "Elsewhere."


def test_a_break_is_not_carried_into_an_unknown_window():
    joiner = Joiner(carries_breaks=False)
    assert [joiner.piece(text, goes_on=True) for text in ("One.\n", "Two.")] == ["One.", " Two."]


def test_a_key_can_be_named_in_the_usual_ways():
    for typed in ("right-ctrl", "Right Ctrl", "ctrl_r", "Control_R", "ctrl-right"):
        assert key_name(typed) == "ctrl_r"
    assert [*map(key_name, ("F9", "right option", "Scroll Lock"))] == ["f9", "alt_r", "scroll_lock"]
    for typed in ("a", "esc", "ctrl+space", "right", ""):
        with pytest.raises(OptionError, match="types nothing"):
            key_name(typed)


class Studio:
    """Its time passes only as sound is delivered."""

    def __init__(self, monkeypatch):
        self.now, self.card = 100.0, FakePortAudio()
        monkeypatch.setitem(sys.modules, "sounddevice", self.card)
        monkeypatch.setattr(push_to_talk, "time", self)
        monkeypatch.setattr(push_to_talk, "IDLE_WAIT", 0.01)
        monkeypatch.setattr("asr_runtime.pipeline.live.microphone.time", self)
        self.talk = PushToTalk(None)
        self._rounds, listen = 0, self.talk._listen

        def counted(*wait):
            listen(*wait)
            self._rounds += 1

        self.talk._listen = counted

    def monotonic(self):
        return self.now

    def settle(self):
        wanted = self._rounds + 3
        wait_until(lambda: self._rounds >= wanted)

    def hear(self, samples):
        for block in np.array_split(samples, len(samples) // 16_000 + 1):
            self.now += len(block) / 16_000
            self.card.deliver(block)
            self.settle()

    def send(self, command):
        self.talk.send(command)
        self.settle()

    def text(self):
        take = self.talk.takes.get(timeout=60)
        options = Options().updated(sample_rate=take.sample_rate, partials=False)
        events = Listener(take, Stream(transcriber_of(FakeModel()), options, hurries=True))
        return " ".join(event.text for event in events)


@pytest.fixture
def studio(monkeypatch):
    yield (studio := Studio(monkeypatch))
    studio.talk.close()


def test_speech_that_begins_before_the_press_and_ends_after_the_release_is_whole(studio):
    speech = say(SENTENCES[0])
    studio.hear(join(say(SENTENCES[1]), 0.4, speech[:2400]))
    studio.send(Start(studio.now, 0.3))
    studio.hear(speech[2400:-4000])
    studio.send(Stop(studio.now))
    for part in (speech[-4000:-2000], speech[-2000:], join(0.2), say(SENTENCES[2])):
        studio.hear(part)
    assert studio.text() == SENTENCES[0]
    assert len(studio.card.played) == 2


def test_last_words_that_a_busy_machine_delivers_late_are_kept(studio):
    speech = say(SENTENCES[0])
    studio.send(Start(studio.now, 0.3))
    studio.hear(speech[:-12_000])
    studio.send(Stop(studio.now + 0.75))
    studio.now += 1.25
    studio.settle()
    for block in np.array_split(join(speech[-12_000:], 0.5), 4):
        studio.card.deliver(block)
        studio.settle()
    assert studio.text() == SENTENCES[0]


def test_a_device_that_was_only_held_up_is_not_opened_again(studio, monkeypatch):
    def take_once_it_has_caught_up(microphone, wait):
        if wait:
            studio.card.deliver(speech[:2400])
        return take(microphone, wait)

    speech, take, before = say(SENTENCES[0]), Microphone.take, studio.card.callback
    monkeypatch.setattr(Microphone, "take", take_once_it_has_caught_up)
    studio.now += 1
    studio.send(Start(studio.now))
    assert studio.card.callback == before
    studio.hear(join(speech[2400:], 0.5))
    studio.send(Stop(studio.now - 0.5))
    assert studio.text() == SENTENCES[0]


def test_a_tap_and_a_quick_shortcut_make_no_sound_and_no_take(studio):
    for command in (Stop, Shortcut):
        studio.send(Start(studio.now, 0.3))
        studio.hear(say("Fox.")[:3000])
        studio.send(command(studio.now))
        studio.hear(join(1))
    assert (studio.talk.takes.empty(), studio.card.played) == (True, [])


def test_a_slip_after_a_long_hold_keeps_the_text(studio):
    studio.send(Start(studio.now, 0.3))
    studio.hear(join(say(SENTENCES[0]), 1))
    studio.send(Shortcut(studio.now))
    assert studio.talk.takes.queue[0].is_withheld
    assert studio.text() == SENTENCES[0]


def test_esc_discards_a_take_that_is_still_being_heard(studio):
    studio.send(Start(studio.now))
    studio.hear(join(say(SENTENCES[0]), 0.5))
    studio.send(Stop(studio.now - 0.5))
    studio.send(Discard())
    assert studio.text() == ""


def test_a_command_that_was_slow_to_start_loses_nothing(studio):
    studio.hear(join(1, (speech := say(SENTENCES[0]))[:16_000]))
    studio.send(Toggle(studio.now - 1))
    studio.hear(join(speech[16_000:], 0.5))
    studio.send(Toggle(studio.now - 0.5))
    assert studio.text() == SENTENCES[0]


def test_the_next_press_opens_a_device_that_has_gone_quiet(studio):
    before, studio.now = studio.card.callback, studio.now + 2
    studio.send(Start(studio.now))
    assert studio.card.callback != before
    studio.hear(join(say(SENTENCES[0]), 0.5))
    studio.send(Stop(studio.now - 0.5))
    assert studio.text() == SENTENCES[0]


def test_only_a_caller_with_the_key_is_answered(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_folder", lambda: tmp_path)
    asked, running = [], remote.Remote()
    running.serve(lambda action, at: asked.append((action, at)) or "Größe")
    try:
        address, _ = json.loads((tmp_path / "dictate.json").read_text())
        with pytest.raises(AuthenticationError):
            Client(address, authkey=b"guess")
        assert remote.ask("last") == "Größe"
        assert [(action, at < time.monotonic()) for action, at in asked] == [("last", True)]
        with pytest.raises(AsrError, match="running already"):
            remote.Remote()
    finally:
        running.close()
    with pytest.raises(AsrError, match="no dictation is ready"):
        remote.ask("last")
