"""The page with real models, and with Chromium's own file chooser, downloads and microphone."""

from dataclasses import replace

import pytest
import soundfile
import srt
from helpers.audio import RATE, SAMPLE, join, wav
from helpers.browser import (
    button,
    drop,
    launched,
    opened,
    passages,
    press,
    select,
    transcript_of,
    until,
    wait_for,
)
from helpers.needs import speaker_model
from helpers.scoring import words
from helpers.serving import Server
from helpers.speech import SAMPLE_WORDS, in_turns
from playwright.sync_api import expect

from asr_runtime import Transcript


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
        button(page, "Download").click()
        button(page, format).click()
    return pending.value.suggested_filename, pending.value.path().read_text("utf-8")


def test_a_file_is_transcribed_heard_and_downloaded(page, sample):
    name, data = wav(join(4, sample), "talk.wav")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose files").press("Enter")
    chooser.value.set_files({"name": name, "mimeType": "audio/wav", "buffer": data})
    wait_for(page, "Done.")
    assert words(passages(page).inner_text()) == SAMPLE_WORDS
    transcript = Transcript.from_json(download(page, "json")[1])
    assert download(page, "srt") == ("talk.srt", transcript.to("srt"))

    player = page.locator("audio")
    player.evaluate("it => it.playbackRate = 0")  # So that it stays where it was sent.
    starts = [word.start for word in transcript.segments[0].words]
    page.mouse.click(*select(page, "fox"))
    assert player.evaluate("it => it.currentTime") == pytest.approx(starts[3])
    press(page, *["Control+ArrowRight"] * 3, "Escape")
    assert player.evaluate("it => [it.currentTime, it.paused]") == [pytest.approx(starts[5]), False]


def test_an_input_method_composes_in_the_text(page, sample):
    """As Android's keyboards do for every word. Only Chromium's debugging protocol can."""
    expect(page.locator("#host")).not_to_be_empty()
    page.set_input_files("#file", SAMPLE)
    wait_for(page, "Done.")
    before = Transcript.from_json(download(page, "json")[1]).segments[0].words
    select(page, "fox")
    session = page.context.new_cdp_session(page)
    for text in ("k", "き", "きつね"):
        ends = {"selectionStart": len(text), "selectionEnd": len(text)}
        session.send("Input.imeSetComposition", {"text": text, **ends})
    session.send("Input.insertText", {"text": "狐"})
    after = Transcript.from_json(download(page, "json")[1]).segments[0].words
    assert after == (*before[:3], replace(before[3], text=" 狐", probability=1), *before[4:])


def test_the_microphone_and_its_recording(page, tiny):
    button(page, "Dictate").click()
    expect(page.locator("#text section:not(.tentative)")).to_contain_text("dog")
    button(page, "Stop").click()
    wait_for(page, "Done.")
    cues = list(srt.parse(download(page, "srt")[1]))
    assert words(" ".join(cue.content for cue in cues)) == SAMPLE_WORDS
    page.reload()
    with page.expect_download() as pending:
        expect(button(page, "Play")).to_be_visible()
        button(page, "Download").click()
        button(page, "Recording").click()
    heard = tiny.transcribe(pending.value.path(), language="en")
    assert words(heard.text) == SAMPLE_WORDS
    assert heard.segments[0].start == pytest.approx(cues[0].start.total_seconds(), abs=0.3)


def test_a_count_of_speakers_is_obeyed(browser, server, speech):
    with opened(browser, server) as page:
        page.get_by_label("Find the speakers").check()
        page.get_by_label("How many?").fill("2")
        drop(page, wav(in_turns(speech.readers(3), "ABC")[0]))
        wait_for(page, "Done.")
        assert {*page.locator(".speaker").all_inner_texts()} == {"A", "B"}


def test_stop_keeps_the_text_and_speakers_that_were_held_back(browser, server, speech):
    with opened(browser, server) as page:
        page.get_by_label("Find the speakers").check()
        talk = in_turns(speech.readers(2), "AB")[0]
        drop(page, wav(join(*[talk] * 15)))
        until(page, "document.getElementById('progress').value > 0")
        expect(passages(page)).to_have_count(0)
        button(page, "Stop").click()
        wait_for(page, "Stopped.")
        transcript = transcript_of(page)
        assert (transcript.segments[0].speaker, transcript.warnings[-1]) == ("A", "unfinished")
        assert transcript.segments[-1].end < 10 * len(talk) / RATE


def test_a_folder_from_the_desktop_is_explained(page, tmp_path):
    """Only Chromium's debugging protocol can drag one."""
    expect(button(page, "Choose files")).to_be_visible()
    (folder := tmp_path / "calls").mkdir()
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 50, "y": 50, "data": data})
    expect(page.get_by_role("alert")).to_contain_text("calls: It is a folder")
    expect(button(page, "Choose files")).to_be_visible()
