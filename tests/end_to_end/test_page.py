"""The page with real models, and with Chromium's own file chooser, downloads and microphone."""

import pytest
import soundfile
import srt
from helpers.audio import RATE, join, wav
from helpers.browser import button, drop, launched, opened, texts, wait_for
from helpers.browser import download as saved
from helpers.needs import speaker_model
from helpers.scoring import words
from helpers.serving import Server
from helpers.speech import SAMPLE_WORDS, in_turns
from playwright.sync_api import expect

from asr_runtime import Transcript

HTML = "<img src=x onerror=document.title=1><b>bold"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["-m", "whisper-tiny", "-l", "en", "--speaker-model", speaker_model()]
    with Server(tmp_path_factory.mktemp("page"), *flags, command="asr-runtime") as running:
        yield running


@pytest.fixture(scope="module")
def browser(tmp_path_factory, sample):
    spoken = tmp_path_factory.mktemp("microphone") / "spoken.wav"
    soundfile.write(spoken, join(1, sample, 2), RATE)
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with launched("chromium", [*flags, f"--use-file-for-fake-audio-capture={spoken}%noloop"]) as it:
        yield it


@pytest.fixture
def page(browser, server):
    with browser.new_page() as page:
        page.goto(server.url)
        yield page


def download(page, format):
    with page.expect_download() as pending:
        button(page, format).click()
    return pending.value.suggested_filename, pending.value.path().read_text("utf-8")


def test_a_file_is_transcribed_heard_and_downloaded(page, sample):
    name, data = wav(join(4, sample), "talk.wav")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").press("Enter")
    chooser.value.set_files({"name": name, "mimeType": "audio/wav", "buffer": data})
    wait_for(page, "Done.")
    assert words(*texts(page)) == SAMPLE_WORDS
    transcript = Transcript.from_json(download(page, "json")[1])
    assert download(page, "srt") == ("talk.srt", transcript.to("srt"))

    player = page.locator("audio")
    player.evaluate("it => it.playbackRate = 0")  # So that it stays where it was sent.
    starts = [word.start for word in transcript.segments[0].words]
    button(page, "fox").click()
    assert player.evaluate("it => [it.currentTime, it.paused]") == [pytest.approx(starts[3]), False]
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert player.evaluate("it => it.currentTime") == pytest.approx(starts[5])
    expect(page.locator(".playing")).to_have_text("over")


def test_the_microphone(page):
    button(page, "Use the microphone").click()
    expect(page.locator(".text")).to_contain_text("dog")
    button(page, "Stop").click()
    wait_for(page, "Done.")
    cues = list(srt.parse(download(page, "srt")[1]))
    assert words(" ".join(cue.content for cue in cues)) == SAMPLE_WORDS
    assert page.locator("audio").evaluate("it => it.duration") > cues[-1].start.total_seconds()


def test_speakers_are_shown_and_renamed(browser, server, speech):
    with opened(browser, server) as page:
        page.get_by_role("switch").check()
        drop(page, wav(in_turns(speech.readers(2), "ABA")[0]))
        wait_for(page, "Done.")
        page.get_by_label("Speaker A").fill(HTML)
        page.reload()
        assert page.locator(".speaker").all_inner_texts() == [HTML, "B", HTML]
        assert saved(page, "txt")[1].startswith(f"{HTML}: ")
        assert " B <NA>" in saved(page, "rttm")[1]


def test_a_folder_from_the_desktop_is_explained(page, tmp_path):
    """Only Chromium's debugging protocol can drag one."""
    expect(button(page, "Choose a file")).to_be_visible()
    (folder := tmp_path / "calls").mkdir()
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 50, "y": 50, "data": data})
    expect(page.get_by_role("alert")).to_contain_text("calls: it is a folder")
    expect(button(page, "Choose a file")).to_be_visible()
