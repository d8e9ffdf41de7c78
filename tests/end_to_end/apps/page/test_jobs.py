"""What goes wrong around the page's jobs, in Chromium and Firefox. The model is the fake one."""

import io
import json
import os
import signal
from contextlib import ExitStack

import pytest
import soundfile
from helpers.audio import join, wav
from helpers.browser import (
    STORED_RECORDS,
    alert,
    another_tab,
    button,
    chromium_only,
    dictate,
    download,
    download_bytes,
    drop,
    expect_marked,
    go_to,
    names,
    opened,
    passages,
    press,
    select,
    transcript_of,
    unlock,
    until,
    wait_for,
    wait_until_saved,
)
from helpers.fake import ENDLESS, SENTENCES, find_words, say, sentences
from helpers.interview import INTERVIEW, TEXTS
from helpers.serving import Restartable, Server
from playwright.sync_api import expect
from websockets.sync.client import connect

from asr_runtime.apps.server.settings import Settings

HTML = "<img src=x onerror=document.title=1><b>bold"
KEY = "ключ’"
# To the end or the top. Firefox scrolls on another thread, which needs a frame to catch up.
SCROLL = """async (top) => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)));
  await drawn();
  const sheet = document.getElementById("sheet"), before = sheet.scrollTop;
  sheet.scrollTop = top;
  sheet.style.maxHeight = `${sheet.clientHeight - 80}px`;
  await drawn();
  return [before, sheet.scrollTop];
}"""
FIRST, SECOND, THIRD = SENTENCES[:3]
FALL_BEHIND = """() => {
  const { getAll } = IDBObjectStore.prototype;
  IDBObjectStore.prototype.getAll = function (...given) {
    if (this.name === "heads") throw Error("not yet");
    return getAll.apply(this, given);
  };
  const { postMessage } = BroadcastChannel.prototype;
  window.told = [];
  BroadcastChannel.prototype.postMessage = function (message) {
    told.push(message.news);
    postMessage.call(this, message);
  };
}"""
STALL_BEFORE_DRAWING = """async (milliseconds) => {
  const audio = document.querySelector("audio");
  while (!audio.currentTime) await new Promise(requestAnimationFrame);
  document.dispatchEvent(new Event("input")); // The page then draws before the player's next frame.
  audio.ontimeupdate();
  const end = performance.now() + milliseconds;
  while (performance.now() < end);
}"""


@pytest.fixture
def page(blank):
    return blank


def spoken(text, name="talk.wav"):
    return wav(join(0.5, say(text), 0.5), name)


def endless():
    """Its first sentences are transcribed, and the rest never is."""
    return wav(join(sentences(20)[0], 1, say(ENDLESS), 1), "long.wav")


def reply_with(page, body, status=200):
    """For replies that no model can be made to give."""
    script = """([body, status]) => {
      const real = fetch;
      fetch = async (path, options) =>
        path === "page/transcribe" ? new Response(body, { status }) : real(path, options);
    }"""
    page.evaluate(script, [body, status])


def settled(page):
    return page.locator("#text section:not(.tentative) p")


def recorded(page):
    """The words in its recording."""
    expect(button(page, "Play")).to_be_visible()
    samples = soundfile.read(io.BytesIO(download_bytes(page, "Recording")[1]), dtype="float32")[0]
    return " ".join(word for _, _, word in find_words(samples))


def plain(*texts):
    return " ".join(texts).lower().replace(".", "")


def say_and_stop(page, text, name="Dictate"):
    dictate(page, join(1, say(text), 30), name)
    expect(settled(page).last).to_contain_text(text)
    button(page, "Stop").dblclick()
    wait_for(page, "Done.")
    assert page.evaluate("track.readyState") == "ended"


def test_a_dictation_outlives_a_refused_file_a_failed_start_a_reload_and_back(page, browser):
    say_and_stop(page, FIRST)
    drop(page, ("notes.txt", b"only words"))
    expect(alert(page)).to_contain_text("notes.txt: ")
    expect(alert(page)).to_contain_text("not audio")
    page.evaluate("""() => {
      const refusal = new DOMException("", "NotAllowedError");
      navigator.mediaDevices.getUserMedia = () => Promise.reject(refusal);
    }""")
    button(page, "Dictate more").click()
    expect(alert(page)).to_contain_text("not allowed to use the microphone")
    page.reload()
    expect(passages(page)).to_have_text(FIRST)
    if browser.browser_type.name == "chromium":  # Playwright loses Firefox's page on going back.
        page.goto("about:blank")
        page.go_back(wait_until="commit")
    expect(passages(page)).to_have_text(FIRST)
    say_and_stop(page, SECOND, "Dictate more")
    expect(alert(page)).to_have_text("")
    transcript = transcript_of(page)
    first, second = transcript.segments
    assert (first.text, second.text, first.end < second.start) == (FIRST, SECOND, True)
    assert transcript.warnings == ()
    until(page, "end => document.querySelector('audio').duration > end", second.end)


def test_a_dictation_with_another_tab_and_a_waiting_file(page):
    dictate(page, join(1, say(FIRST), 30))
    expect(settled(page)).to_contain_text(FIRST)
    select(page, "Brown")
    page.keyboard.type("Grey")
    other = another_tab(page)
    expect(passages(other)).to_have_text(FIRST.replace("Brown", "Grey"))
    expect(other.get_by_text("Another tab is adding")).to_be_visible()
    expect(button(other, "Remove")).to_be_disabled()
    page.bring_to_front()
    drop(page, spoken(SECOND))
    button(page, "Stop").click()
    wait_for(page, "Done.")
    for tab in (page, other):
        expect(names(tab)).to_have_text(["talk.wav", "Dictation"])
    other.bring_to_front()
    expect(button(other, "Remove")).to_be_enabled()


@chromium_only
def test_an_interruption_marks_a_dictation_and_a_busy_server_only_delays_it(page, server):
    dictate(page, join(1, say(FIRST), 30))
    expect(settled(page)).to_contain_text(FIRST)
    page.evaluate("track.onended()")  # A script cannot unplug it.
    wait_for(page, "Not finished.")
    expect(alert(page)).to_have_text("Dictation: The microphone was lost.")
    say_and_stop(page, SECOND, "Dictate more")
    assert download(page, "txt")[0] == "Dictation.partial.txt"
    button(page, "Mark as finished").click()
    with ExitStack() as others:  # They take all of the server's places for streams.
        for _ in range(Settings.max_streams):
            others.enter_context(connect(f"ws://127.0.0.1:{server.port}/v1/audio/live"))
        dictate(page, join(1, say(THIRD), 60), "Dictate more")
        wait_for(page, "Recording. The server is busy. Waiting for it…")
    expect(settled(page).last).to_contain_text(THIRD)
    button(page, "Stop").click()
    wait_for(page, "Done.")
    name, text = download(page, "txt")
    assert (name, text.split()) == ("Dictation.txt", f"{FIRST} {SECOND} {THIRD}".split())


@chromium_only
def test_finals_go_on_with_a_sentence_and_break_lines(page):
    script = """async (texts) => {
      const { withFinal } = await import("/page/files/text/dictated.js");
      const { emptyState, toText } = await import("/page/files/text/segments.js");
      const finals = texts.map((text, at) => ({ text, start: at, end: at + 1 }));
      return toText(finals.reduce(withFinal, emptyState({})));
    }"""
    finals = ["Dear Ann,\n", "I met.", "your dog.", "\n\n", "Yours\nBo"]
    assert page.evaluate(script, finals) == "Dear Ann,\n\nI met your dog.\n\nYours\n\nBo\n"


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGSTOP")
@chromium_only
def test_a_server_that_hangs_dies_and_comes_back_changed(browser, tmp_path):
    with Server(tmp_path, "-l", "en") as server, opened(browser, server) as page:
        drop(page, endless())
        expect(passages(page).first).to_contain_text(FIRST)
        server.process.send_signal(signal.SIGSTOP)
        expect(alert(page)).to_contain_text("The server is not answering.")
        name, text = download(page, "txt")
        assert (name, text.startswith(FIRST)) == ("long.partial.txt", True)
        button(page, "Download").click()
        button(page, "srt").click()
        expect(alert(page)).to_contain_text("txt and json work without it")

        server.process.kill()
        wait_for(page, "Not finished.")
        expect(alert(page)).to_contain_text("long.wav: The connection to the server broke.")
        expect(alert(page)).to_be_in_viewport()
        assert transcript_of(page).warnings == ("unfinished",)
        page.evaluate("""() => {
          const { setData } = DataTransfer.prototype;
          DataTransfer.prototype.setData = function (type, text) {
            window.copied = text;
            setData.call(this, type, text);
          };
        }""")
        button(page, "Copy").click()
        wait_for(page, "Copied.")
        assert page.evaluate("copied") == text

        with Server(tmp_path, "--port", server.port, "--api-key", KEY, "-m", "moonshine-tiny"):
            drop(page, spoken(SECOND))
            expect(page.get_by_label("API key")).to_be_focused()
            wait_for(page, "Waiting for the API key…")
            unlock(page, "“k”")
            expect(alert(page)).to_contain_text("not this server's key. It has the")
            page.get_by_label("API key").fill(KEY)
            button(page, "Unlock").dblclick()
            expect(passages(page)).to_have_text([SECOND])
            expect(alert(page)).to_contain_text(
                "no longer has whisper-base, and uses moonshine-tiny"
            )
            go_to(page)
            say_and_stop(page, FIRST)


def test_stop_and_a_reload_each_mark_the_text_with_their_own_reason(page):
    drop(page, endless(), spoken(FIRST, "next.wav"))
    expect(passages(page).first).to_contain_text(FIRST)
    button(page, "Stop").press("Enter")
    wait_for(page, "Stopped.")
    expect(alert(page)).to_have_text("next.wav: It was not begun.")
    expect(page.get_by_role("textbox", name="Transcript", exact=True)).to_be_focused()
    expect(page.locator("#reason")).to_have_text("Unfinished. It was stopped.")
    assert download(page, "srt")[0] == "long.partial.srt"

    button(page, "Transcribe again").click()
    expect(names(page)).to_have_count(2)
    expect(page.locator("#ending")).to_be_hidden()
    expect(passages(page).first).to_contain_text(FIRST)
    wait_until_saved(page)
    page.reload()
    expect(page.locator("#ending")).to_be_visible()
    expect(button(page, "Play")).to_be_visible()
    expect(page.locator("#reason")).to_have_text("Unfinished. The page was closed before the end.")
    assert download_bytes(page, "Recording") == endless()


@chromium_only
def test_a_worklet_that_fails_to_load_leaves_the_microphone_off(page):
    page.evaluate("() => { Worklet.prototype.addModule = () => Promise.reject(Error('gone')) }")
    dictate(page, join(30))
    expect(alert(page)).to_have_text("Dictation: The microphone could not be opened.")
    assert page.evaluate("track.readyState") == "ended"
    expect(button(page, "Dictate")).to_be_enabled()


@chromium_only
def test_several_files_with_the_chosen_options(page):
    page.get_by_text("More options").click()
    page.locator("#model").select_option("moonshine-tiny")
    page.get_by_label("Hotwords").fill("Zoë\nPostgres")
    page.get_by_label("Keep hesitations").uncheck()
    page.get_by_label("Numbers").select_option("In figures")
    page.evaluate("""() => {
      const real = fetch;
      fetch = (path, options) => {
        if (path === "page/transcribe") window.sent = Object.fromEntries(options.body);
        return real(path, options);
      };
    }""")
    drop(page, spoken(FIRST, "a.wav"), ("b.wav", b"no"), spoken(SECOND, "c.wav"))
    wait_for(page, "Not finished.")
    asked = {"hotwords": "Zoë\nPostgres", "fillers": "false", "numerals": "true", "verify": "false"}
    assert page.evaluate("({...sent, file: null})").items() > asked.items()
    expect(alert(page)).to_contain_text("b.wav: ")
    expect(passages(page)).to_have_text(FIRST)
    expect(page.locator("#details")).to_have_text("English · moonshine-tiny")
    go_to(page, "c.wav")
    expect(passages(page)).to_have_text(SECOND)


def test_new_text_is_followed_only_by_a_reader_at_its_end(page):
    """Even if a bar appears below it in the very frame in which the reader gets there."""
    lines = [{"start": 3 * n, "end": 3 * n, "text": "Dog."} for n in range(60)]
    page.evaluate("""() => {
      const [stream, real] = [new TransformStream(), fetch];
      window.writer = stream.writable.getWriter();
      const reply = new Response(stream.readable.pipeThrough(new TextEncoderStream()));
      fetch = async (path, options) => (path === "page/transcribe" ? reply : real(path, options));
    }""")
    drop(page, spoken(FIRST))
    places = []
    for count in (30, 60):
        event = {"type": "progress", "duration": 180, "segments": lines[count - 30 : count]}
        page.evaluate("text => { writer.write(text) }", json.dumps(event) + "\n")
        expect(passages(page)).to_have_count(count)
        places += page.evaluate(SCROLL, 1e6)
    at_first, first_end, later, end = places
    assert (at_first, later) == (0, pytest.approx(end, abs=1))
    assert end > first_end > 0


@chromium_only
@pytest.mark.parametrize("stall", [0, 1500])
def test_the_text_scrolls_with_the_audio(page, stall):
    segments = [
        {"start": n / 8, "end": n / 8, "text": "Dog.", "starts_paragraph": True} for n in range(24)
    ]
    transcript = json.dumps({"version": 3, "duration": 30, "segments": segments})
    drop(page, ("dogs.json", transcript.encode()), wav(join(30)))
    button(page, "Play").click()
    page.evaluate(STALL_BEFORE_DRAWING, stall)
    expect(passages(page).last).to_be_in_viewport()


def test_html_shows_as_text_and_doubt_is_marked(page):
    sure = {"start": 0, "end": 1, "text": HTML, "probability": 0.9}
    unsure = {**sure, "text": " maybe", "probability": 0.2}
    segment = {**sure, "text": f"{HTML} maybe", "words": [sure, unsure]}
    events = [
        {"type": "progress", "duration": 1, "segments": [segment]},
        {"type": "error", "error": {"message": HTML}},
    ]
    reply_with(page, "".join(json.dumps(event) + "\n" for event in events))
    drop(page, spoken(FIRST, f"{HTML}.wav"))
    expect(alert(page)).to_have_text(f"{HTML}.wav: {HTML}.")
    expect(names(page)).to_have_text(f"{HTML}.wav")
    expect(passages(page)).to_have_text(segment["text"])
    expect_marked(page, "doubtful", ["maybe"])
    assert page.locator("img, b").count() == 0


@chromium_only
def test_an_error_page_from_a_proxy_does_not_lock_the_page(page):
    reply_with(page, "<html>", 502)
    drop(page, spoken(FIRST))
    expect(alert(page)).to_have_text("talk.wav: The server could not answer (error 502).")
    expect(button(page, "Choose files")).to_be_visible()


def test_a_dictation_has_its_transcript_from_the_press(page):
    say_and_stop(page, FIRST)
    other = another_tab(page)
    expect(passages(other)).to_have_text(FIRST)
    page.bring_to_front()
    page.set_viewport_size({"width": 360, "height": 330})
    # The other tab is not told, as if it had been frozen.
    page.evaluate("() => { BroadcastChannel.prototype.postMessage = () => {} }")
    dictate(page, join(6, say(SECOND), 30), "Dictate more")
    expect(button(page, "Stop")).to_be_focused()
    expect(button(page, "Remove")).to_be_disabled()
    other.bring_to_front()
    dictate(other, join(1, say(THIRD), 30), "Dictate more")
    expect(alert(other)).to_contain_text("Another tab is adding to it.")
    button(other, "Remove").click()
    expect(alert(other)).to_contain_text("it was not removed")
    page.bring_to_front()
    expect(settled(page).last).to_contain_text(SECOND)
    expect(passages(page).last).to_be_in_viewport()
    press(page, "Enter")
    wait_for(page, "Done.")
    wait_until_saved(page)
    page.reload()
    assert (transcript_of(page).text, recorded(page)) == (f"{FIRST} {SECOND}", plain(FIRST, SECOND))


@chromium_only
def test_a_tab_whose_list_is_behind_does_not_claim_a_finished_transcript(page):
    held = []
    page.route("**/page/transcribe", lambda route: held.append(route))
    with page.expect_request("**/page/transcribe"):
        drop(page, spoken(FIRST))
    expect(names(other := another_tab(page))).to_have_text(["talk.wav"])
    expect(other.locator("#transcripts small")).to_contain_text("waiting")
    other.evaluate(FALL_BEHIND)
    held[0].continue_()
    wait_for(page, "Done.")
    expect(other.locator("#transcripts small")).not_to_contain_text("waiting")
    other.wait_for_timeout(500)  # It has just looked, and a claim would follow at once.
    assert "working" not in other.evaluate("told")


def test_speech_is_kept_while_the_server_is_away_and_heard_when_it_is_back(browser, tmp_path):
    with Restartable(tmp_path) as server, opened(browser, server) as page:
        expect(page.locator("#model option")).to_have_count(1)
        until(page, "[...blobs.values()].some(({ type }) => type.includes('javascript'))")
        server.hang()  # Only now that the page has the microphone's script.
        dictate(page, join(0.5, say(FIRST), 60))
        expect(alert(page)).to_contain_text("The server is not answering.")
        server.kill()
        wait_for(page, "Recording. The server cannot be reached. Waiting for it…")
        button(page, "Stop").click()
        wait_for(page, "Not finished.")
        server.come_back()
        page.reload()
        assert recorded(page) == plain(FIRST)
        button(page, "Transcribe again").click()
        wait_for(page, "Done.")
        expect(names(page)).to_have_text(["Dictation"])

        dictate(page, join(0.5, say(SECOND), 3, say(THIRD), 60), "Dictate more")
        expect(settled(page).last).to_contain_text(SECOND)
        server.kill()
        server.come_back()
        expect(settled(page).last).to_contain_text(THIRD)
        button(page, "Stop").click()
        wait_for(page, "Done.")
        transcript, said = transcript_of(page), (FIRST, SECOND, THIRD)
        assert (transcript.text, recorded(page)) == (" ".join(said), plain(*said))
        assert transcript.warnings == ()


def test_files_wait_for_the_server_and_outlast_a_reload(browser, tmp_path):
    with Restartable(tmp_path) as server, opened(browser, server) as page:
        drop(page, held := wav(join(0.5, say(ENDLESS), 1), "held.wav"))  # Its text never comes.
        expect(page.get_by_label("Name of the transcript")).to_have_value("held.wav")
        server.kill()
        wait_for(page, "The server cannot be reached. Waiting for it…")
        server.come_back()
        wait_for(page, "Transcribing held.wav…")
        button(page, "Stop").click()
        wait_for(page, "Stopped.")
        assert download_bytes(page, "Recording") == held

        server.kill()
        drop(page, spoken(FIRST, "a.wav"), spoken(SECOND, "b.wav"))
        wait_for(page, "The server cannot be reached. Waiting for it…")
        page.route("**/page/about", lambda route: route.abort())  # Only the page itself loads.
        server.come_back()
        page.reload()
        expect(names(page)).to_have_text(["b.wav", "a.wav", "held.wav"])
        wait_for(page, "The server cannot be reached. Waiting for it…")
        page.unroute("**/page/about")
        wait_for(page, "Done.")
        for name, text in (("a.wav", FIRST), ("b.wav", SECOND)):
            go_to(page, name)
            expect(passages(page)).to_have_text([text])

        server.kill()
        drop(page, ("edited.json", INTERVIEW.to("json").encode()), spoken(FIRST, "c.wav"))
        expect(alert(page)).to_contain_text("edited.json: The server cannot be reached")
        server.come_back()
        expect(passages(page)).to_have_text(TEXTS)
        expect(names(page)).to_have_text(["edited", "b.wav", "a.wav", "held.wav"])


def test_a_recording_beside_a_file_that_is_no_transcript_is_transcribed(page):
    drop(page, ("notes.json", b"[1]"), spoken(FIRST))
    expect(passages(page)).to_have_text([FIRST])
    expect(alert(page)).to_contain_text("notes.json: This is not a JSON transcript")


def test_a_refused_file_and_a_slip_of_the_hand_leave_nothing_stored(page):
    drop(page, ("notes.txt", b"only words"))
    wait_for(page, "Not finished.")
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => new Promise(() => {}) }")
    button(page, "Dictate").click()
    button(page, "Stop").click()
    wait_for(page, "Stopped.")
    until(page, f"async () => String(await ({STORED_RECORDS})()) === '0,0,0'")
