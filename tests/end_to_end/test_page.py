"""The page, in headless Chromium."""

import json
import shutil

import pytest
import soundfile
import srt
from helpers.audio import RATE, SAMPLE, join, wav
from helpers.needs import needed, speaker_model
from helpers.scoring import words
from helpers.serving import Server
from helpers.speech import SAMPLE_WORDS, in_turns
from playwright.sync_api import expect, sync_playwright

from asr_runtime import Transcript

HTML = "<img src=x onerror=document.title=1><b>bold"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["-m", "whisper-tiny", "-l", "en", "--api-key", "k"]
    with Server(tmp_path_factory.mktemp("page"), *flags, command="asr-runtime") as running:
        yield running


@pytest.fixture(scope="module")
def browser(tmp_path_factory, sample):
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    needed(program, "Chromium is not installed")
    spoken = tmp_path_factory.mktemp("microphone") / "spoken.wav"
    soundfile.write(spoken, join(1, sample, 2), RATE)
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={spoken}%noloop", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser, server):
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        page, failures, urls = context.new_page(), [], []
        page.on("pageerror", failures.append)
        page.on("request", lambda request: urls.append(request.url))
        page.goto(server.url)
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("k\n")
        expect(page.get_by_role("button", name="Choose a file")).to_be_visible()
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert failures == []
    assert all(url.removeprefix("blob:").startswith((server.url, "data:")) for url in urls)


def upload(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").press("Enter")
    chooser.value.set_files({"name": name, "mimeType": "audio/wav", "buffer": data})


def download(page, format):
    with page.expect_download() as pending:
        page.get_by_role("button", name=format, exact=True).click()
    return pending.value.suggested_filename, pending.value.path().read_text("utf-8")


def test_a_file_is_transcribed_heard_and_downloaded(page, sample):
    upload(page, *wav(join(4, sample), "talk.wav"))
    expect(page.get_by_role("status")).to_have_text("Done.")
    assert words(page.inner_text("#text")) == SAMPLE_WORDS
    transcript = Transcript.from_json(download(page, "json")[1])
    name, subtitles = download(page, "srt")
    assert (name, subtitles) == ("talk.srt", transcript.to("srt"))

    page.evaluate("player.playbackRate = 0")  # So that it stays where it was sent.
    starts = [word.start for word in transcript.segments[0].words]
    page.get_by_role("button", name="fox").click()
    assert page.evaluate("[player.currentTime, player.paused]") == [pytest.approx(starts[3]), False]
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("player.currentTime") == pytest.approx(starts[5])
    expect(page.locator(".playing")).to_have_text("over")


def test_a_dropped_file_is_transcribed(page):
    script = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.flac"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, list(SAMPLE.read_bytes()))
    expect(page.get_by_role("status")).to_have_text("Done.")
    assert words(page.inner_text("#text")) == SAMPLE_WORDS


def test_the_microphone(page):
    page.get_by_role("button", name="Use the microphone").click()
    expect(page.locator("#text")).to_contain_text("dog")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status")).to_have_text("Done.")
    cues = list(srt.parse(download(page, "srt")[1]))
    assert words(" ".join(cue.content for cue in cues)) == SAMPLE_WORDS
    assert page.evaluate("player.duration") > cues[-1].start.total_seconds()


def test_speakers_are_shown_and_renamed(browser, speech, tmp_path):
    flags = ["-m", "whisper-tiny", "-l", "en", "--speaker-model", speaker_model()]
    with Server(tmp_path, *flags, command="asr-runtime") as server, browser.new_page() as page:
        page.goto(server.url)
        page.get_by_role("switch").check()
        upload(page, *wav(in_turns(speech.readers(2), "ABA")[0]))
        expect(page.get_by_role("status")).to_have_text("Done.")
        page.get_by_label("Speaker A").fill(HTML)
        assert page.locator(".speaker").all_inner_texts() == [HTML, "B", HTML]
        assert download(page, "txt")[1].startswith(f"{HTML}: ")
        assert " B <NA>" in download(page, "rttm")[1]


def test_what_is_not_audio_is_explained(page):
    upload(page, "notes.txt", b"only words")
    expect(page.get_by_role("alert")).to_contain_text("not audio")
    expect(page.get_by_role("button", name="Choose a file")).to_be_focused()


def test_html_shows_as_text_and_doubt_is_marked(page, sample):
    """No model can be made to say HTML, so this one reply stands in for the server's."""
    sure = {"start": 0, "end": 1, "text": HTML, "probability": 0.9}
    unsure = {**sure, "text": " maybe", "probability": 0.2}
    segment = {"type": "segment", **sure, "words": [sure, unsure]}
    events = [segment, {"type": "error", "error": {"message": HTML}}]
    body = "".join(json.dumps(event) + "\n" for event in events)
    page.route("**/page/transcribe", lambda route: route.fulfill(body=body))
    upload(page, *wav(sample, f"{HTML}.wav"))
    expect(page.get_by_role("alert")).to_have_text(HTML)
    assert page.locator("#name").inner_text() == f"{HTML}.wav"
    assert page.locator(".word").all_inner_texts() == [HTML, "maybe"]
    assert page.locator(".word.doubtful").all_inner_texts() == ["maybe"]
    assert page.locator("img, b").count() == 0


def test_an_error_page_from_a_proxy_does_not_lock_the_page(page, sample):
    page.route("**/page/transcribe", lambda route: route.fulfill(status=502, body="<html>"))
    upload(page, *wav(sample))
    expect(page.get_by_role("alert")).to_have_text("The server answered 502.")
    expect(page.get_by_role("button", name="Choose a file")).to_be_visible()
