"""Dictation into real windows, with a virtual microphone, real key events and whisper-base."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from helpers.audio import join
from helpers.commands import assert_one_line, run, wait_until
from helpers.desktop import X11, Wayland, dictating, output
from helpers.room import opened_room
from helpers.speech import say
from playwright.sync_api import expect, sync_playwright

# They meet the frames and the cues differently on each run, so the model must be sure of each word.
# It is not of a first "The", or of "paragraph" without a "full stop" before it.
SPOKEN, WRITTEN = "She said the weather is cold.", "She said the Größe, 日本語 and Zyx is cold."
WITH_BREAK = "She said the weather is cold, full stop. New paragraph."
OTHER = "Please send the report."
OLD, SELECTED = "älter\n".encode(), b"echo selected"


@pytest.fixture
def room(base):
    with opened_room() as room:
        yield room


@pytest.fixture
def flags(tmp_path):
    (table := tmp_path / "table.tsv").write_text("weather\tGröße, 日本語 and Zyx", "utf-8")
    return "--replace", table, "-l", "en"


def speak(room, text):
    room.play(join(0.3, say(text), 0.6))  # With room for a busy machine's delays.


def hold(desktop, room, text, key="Control_R", meanwhile=()):
    desktop.keys("keydown", key)
    speak(room, text)
    desktop.keys(*meanwhile, "keyup", key)


def tell(action):
    done = run("asr-runtime", "dictate", action)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def eventually(read, wanted):
    deadline = time.monotonic() + 30
    while (found := read()) != wanted and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == wanted


def restored(desktop, wanted=OLD):
    time.sleep(1)  # Reading the text would put off the moment.
    eventually(desktop.clipboard, wanted)


@pytest.mark.parametrize("layout", ["us", "de", "ru -option grp:alt_shift_toggle"])
def test_text_arrives_exactly_in_a_field_a_terminal_and_a_browser(room, flags, layout):
    with X11(layout) as desktop, dictating(*flags), sync_playwright() as playwright:
        desktop.copy(OLD)
        desktop.copy(SELECTED, "primary")
        texts = desktop.text_field()
        desktop.keys("key", "shift+Home")
        hold(desktop, room, SPOKEN)
        eventually(lambda: texts, [WRITTEN])
        restored(desktop)

        typed = desktop.terminal()
        desktop.keys("key", "Tab")
        hold(desktop, room, WITH_BREAK)
        eventually(typed, f"\t{WRITTEN}")
        restored(desktop)
        eventually(lambda: desktop.clipboard("primary"), SELECTED)

        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), headless=False, env=os.environ
        )
        (page := browser.new_page()).set_content("<title>page</title><textarea></textarea>")
        page.locator("textarea").focus()
        desktop.focus("page")
        desktop.keys("key", "End")
        hold(desktop, room, SPOKEN)
        expect(page.locator("textarea")).to_have_value(WRITTEN, timeout=30_000)
        restored(desktop)
        assert (texts, typed()) == ([WRITTEN], f"\t{WRITTEN}")


def test_only_a_hold_dictates_and_successive_texts_join(room):
    with X11() as desktop, dictating("-l", "en") as process:
        texts = desktop.text_field()
        assert_one_line(run("asr-runtime", "dictate", "last"), 1, "nothing has been dictated")
        assert_one_line(run("asr-runtime", "dictate"), 1, "running already")
        desktop.keys("key", "Control_R")
        speak(room, "Nobody asked.")
        hold(desktop, room, "Nobody asked.", meanwhile=("key", "Escape"))
        hold(desktop, room, "Nobody asked.", meanwhile=("key", "b"))
        hold(desktop, room, "Nobody asked.", meanwhile=("click", "4"))
        hold(desktop, room, WITH_BREAK)
        hold(desktop, room, OTHER)
        hold(desktop, room, SPOKEN)
        eventually(lambda: texts[-1:], [f"{SPOKEN}\n\n{OTHER} {SPOKEN}"])
        assert tell("last") == f"{SPOKEN}\n"
        desktop.keys("key", "Return")
        hold(desktop, room, OTHER)
        eventually(lambda: texts[-1:], [f"{SPOKEN}\n\n{OTHER} {SPOKEN}\n{OTHER}"])
        restored(desktop, b"")
        (contact,) = Path(os.environ["XDG_RUNTIME_DIR"]).glob("asr-runtime/*.json")
        socket = Path(json.loads(contact.read_text())[0])
        assert [path.stat().st_mode & 0o077 for path in (contact, socket.parent)] == [0, 0]
    assert "weather" not in "".join(process.messages)
    assert not contact.exists() and not socket.exists()
    assert_one_line(run("asr-runtime", "dictate", "toggle"), 1, "start `asr-runtime dictate`")


PRESS_DURING_A_PASTE = """
import queue, subprocess
from asr_runtime.apps.desktop.gestures import Gestures
from asr_runtime.apps.desktop.keyboards import GlobalKeyboard

keyboard, sent = GlobalKeyboard("ctrl_r"), queue.SimpleQueue()
assert keyboard.watch(Gestures(sent.put, key="ctrl_r", toggles=False))
for end in (["keyup", "Control_R"], ["key", "shift", "keyup", "Control_R"]):
    subprocess.run(["xdotool", "keydown", "Control_R"])
    print(type(sent.get(timeout=30)).__name__)
    keyboard.paste()
    subprocess.run(["xdotool", *end])
    print(type(sent.get(timeout=30)).__name__)
"""


def test_the_keys_of_a_paste_do_not_cancel_the_next_dictation():
    with X11():
        done = run("python", "-c", PRESS_DURING_A_PASTE)
    assert done.stdout.split() == ["Start", "Stop", "Start", "Shortcut"], done.stderr


def test_a_slow_window_gets_the_text_and_the_clipboard_keeps_every_format(room):
    picture = (Path(__file__).parents[3] / "asr_runtime/assets/sample.flac").read_bytes()
    content = {"text/plain": b"plain", "text/html": b"<b>rich</b>", "audio/flac": picture[:9999]}
    copy = json.dumps({name: data.hex() for name, data in content.items()})
    with X11() as desktop:
        with dictating("--key", "F9", "-l", "en"):
            texts = desktop.text_field(FREEZE="2", COPY=copy)
            desktop.keys("keydown", "F9")  # It is held for long enough to repeat.
            speak(room, SPOKEN)
            desktop.keys("keyup", "F9", "keydown", "Alt_L")
            eventually(lambda: run("asr-runtime", "dictate", "last").stdout, f"{SPOKEN}\n")
            assert (texts, desktop.clipboard()) == ([], b"plain")
            desktop.keys("keyup", "Alt_L")
            eventually(lambda: texts, [SPOKEN])
            restored(desktop, b"plain")
        assert {name: desktop.clipboard(kind=name) for name in content} == content


def test_text_that_no_window_takes_stays_on_the_clipboard(room):
    with X11() as desktop, dictating("--toggle", "-l", "en") as process:

        def toggled(text):
            desktop.keys("key", "Control_R")
            speak(room, text)
            desktop.keys("key", "Control_R")

        desktop.copy(OLD)
        toggled(SPOKEN)
        process.messages.wait_for("left on the clipboard. `asr-runtime dictate last`")
        assert desktop.clipboard() == SPOKEN.encode()
        texts = desktop.text_field()
        toggled(OTHER)
        eventually(lambda: texts, [OTHER])
        restored(desktop)


def test_the_next_press_works_after_the_microphone_was_gone(room):
    with X11() as desktop, dictating("-l", "en") as process:
        texts = desktop.text_field()
        hold(desktop, room, OTHER)
        eventually(lambda: texts, [OTHER])
        room.kill()
        process.messages.wait_for("has stopped")
        desktop.keys("key", "Control_R")
        process.messages.wait_for("no input device")
        room.open()
        desktop.keys("keydown", "Control_R")
        wait_until(lambda: output("pactl", "list", "short", "source-outputs"), 30)
        time.sleep(2.5)  # An idle null sink is slow to start.
        speak(room, SPOKEN)
        desktop.keys("keyup", "Control_R")
        eventually(lambda: texts[1:], [f"{OTHER} {SPOKEN}"])


def test_on_wayland_a_command_dictates(room, flags, tmp_path):
    def toggled():
        tell("toggle")
        speak(room, SPOKEN)
        tell("toggle")

    with Wayland() as desktop:
        desktop.copy(picture := b"\x89PNG\0\n", kind="image/png")
        desktop.copy(SELECTED, "primary")
        with dictating(*flags) as process:
            process.messages.wait_for("give `asr-runtime dictate toggle` a shortcut")
            texts = desktop.text_field(FREEZE="2", QT_QPA_PLATFORM="wayland")
            toggled()
            eventually(lambda: texts, [WRITTEN])
            eventually(lambda: desktop.clipboard(kind="image/png"), picture)
            desktop.copy(OLD)
            typed = desktop.terminal()
            toggled()
            eventually(lambda: typed().lstrip(" "), WRITTEN)
            restored(desktop)
            eventually(lambda: desktop.clipboard("primary"), SELECTED)

        for name in ("wl-copy", "wl-paste", "cat", "rm"):
            (tmp_path / name).symlink_to(shutil.which(name))
        with dictating(*flags, env=os.environ | {"PATH": str(tmp_path)}) as process:
            tell("start")
            speak(room, OTHER)
            tell("stop")
            process.messages.wait_for("on the clipboard; to have it pasted, install wtype")
        assert desktop.clipboard() == desktop.clipboard() == OTHER.encode()


def test_what_is_missing_is_said(room):
    nothing = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
    assert_one_line(run("asr-runtime", "dictate", env=nothing), 1, "no desktop")
    wayland = {"WAYLAND_DISPLAY": "none", "PATH": ""}
    assert_one_line(run("asr-runtime", "dictate", env=wayland), 1, "wl-clipboard")
    with X11():
        assert_one_line(run("asr-runtime", "dictate", "--key", "a"), 2, "types nothing")
        assert_one_line(run("asr-runtime", "dictate", "--key", "f99"), 2, "no key 'f99'")
        assert_one_line(run("asr-runtime", "dictate", "--input-device", "tuba"), 2, "tuba")
