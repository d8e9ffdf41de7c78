"""What goes wrong around the page, in Chromium and Firefox. The model is the fake one."""

import json

import pytest
from helpers import browser as browsers
from helpers.audio import join, wav
from helpers.browser import button, dictate, download, drop, opened, texts, unlock, wait_for
from helpers.fake import ENDLESS, SAMPLE_TEXT, SENTENCES, say, sentences
from helpers.serving import Server
from playwright.sync_api import expect

from asr_runtime import Transcript

HTML = "<img src=x onerror=document.title=1><b>bold"
KEY = "ключ’"
# Whether it was anywhere else. Firefox scrolls on another thread, which needs a frame to catch up.
SCROLL_TO_TOP = """async () => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)));
  await drawn();
  const wasScrolled = scrollY > 0;
  scrollTo(0, 0);
  await drawn();
  return wasScrolled;
}"""
FIRST, SECOND = SENTENCES[:2]


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def browser(request):
    with browsers.launched(request.param) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["-m", "whisper-base", "-m", "moonshine-tiny"]
    with Server(tmp_path_factory.mktemp("page"), *flags) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        yield page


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


def say_and_stop(page, text):
    dictate(page, join(1, say(text), 30))
    expect(page.locator("article .text").first).to_contain_text(text)
    button(page, "Stop").dblclick()
    wait_for(page, "Done.")
    assert page.evaluate("track.readyState") == "ended"


def test_a_dictation_outlives_a_double_click_a_refused_file_a_reload_and_back(page, browser):
    say_and_stop(page, FIRST)
    drop(page, ("notes.txt", b"only words"))
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: ")
    expect(page.get_by_role("alert")).to_contain_text("not audio")
    assert texts(page) == [FIRST]
    page.reload()
    expect(page.locator("article .text")).to_have_text(FIRST)
    if browser.browser_type.name == "chromium":  # Playwright loses Firefox's page on going back.
        page.goto("about:blank")
        page.go_back(wait_until="commit")
    expect(page.locator("article .text")).to_have_text(FIRST)
    say_and_stop(page, SECOND)
    expect(page.get_by_role("alert")).to_have_text("")
    first, second = Transcript.from_json(download(page, "json")[1]).segments
    assert (first.text, second.text, first.end < second.start) == (FIRST, SECOND, True)


def test_when_the_server_dies_the_text_is_marked_and_can_be_copied_and_saved(browser, tmp_path):
    with Server(tmp_path, "-l", "en") as server, opened(browser, server) as page:
        drop(page, endless())
        expect(page.locator(".text")).to_contain_text(FIRST)
        server.process.kill()
        wait_for(page, "Not finished.")
        alert = page.get_by_role("alert")
        expect(alert).to_have_text("long.wav: the connection to the server broke.")
        expect(alert).to_be_in_viewport()
        expect(page.locator(".ending")).to_contain_text("Unfinished")
        name, text = download(page, "txt")
        assert (name, text.startswith(FIRST)) == ("long.partial.txt", True)
        assert Transcript.from_json(download(page, "json")[1]).warnings == ("unfinished",)
        page.evaluate("addEventListener('copy', e => copied = e.clipboardData.getData('text'))")
        button(page, "Copy").click()
        assert page.evaluate("copied") == text


def test_stop_answers_and_names_the_download_as_partial(page):
    drop(page, endless(), spoken(FIRST, "next.wav"))
    expect(page.locator(".text")).to_contain_text(FIRST)
    button(page, "Stop").click()
    wait_for(page, "Stopped.")
    expect(page.get_by_role("alert")).to_have_text("next.wav: it was not begun.")
    assert download(page, "srt")[0] == "long.partial.srt"


def test_keys(browser, tmp_path):
    with Server(tmp_path, "--api-key", KEY) as server, opened(browser, server) as page:
        expect(page.get_by_label("API key")).to_be_focused()
        unlock(page, "“k”")
        expect(page.get_by_role("alert")).to_contain_text("not this server's key. It has the")
        page.get_by_label("API key").fill(KEY)
        button(page, "Unlock").dblclick()
        say_and_stop(page, FIRST)
        assert (page.locator("#model option").count(), button(page, "srt").count()) == (1, 1)
        page.evaluate("import('/page/files/server.js').then(({ server }) => server.key = 'old')")
        drop(page, spoken(SECOND))
        expect(page.get_by_label("API key")).to_be_focused()
        unlock(page, KEY)
        drop(page, spoken(SECOND))
        wait_for(page, "Done.")
        assert texts(page) == [SECOND, FIRST]


def test_a_lost_microphone_ends_the_dictation_and_keeps_its_words(page):
    dictate(page, join(1, say(FIRST), 30))
    expect(page.locator(".text")).to_contain_text(FIRST)
    page.evaluate("track.onended()")  # A script cannot unplug it.
    wait_for(page, "Not finished.")
    expect(page.get_by_role("alert")).to_have_text("Dictation: the microphone was lost.")
    assert texts(page) == [FIRST]


def test_a_worklet_that_fails_to_load_leaves_the_microphone_off(page):
    page.evaluate("() => { Worklet.prototype.addModule = () => Promise.reject(Error('gone')) }")
    dictate(page, join(30))
    expect(page.get_by_role("alert")).to_contain_text("could not be opened: gone")
    assert page.evaluate("track.readyState") == "ended"
    expect(button(page, "Use the microphone")).to_be_enabled()


def test_several_files_with_a_chosen_model_and_their_language(page):
    assert page.locator("#model").select_option("moonshine-tiny")
    drop(page, spoken(FIRST, "a.wav"), ("b.wav", b"no"), spoken(SECOND, "c.wav"))
    wait_for(page, "Not finished.")
    assert (page.locator("h2").all_inner_texts(), texts(page)) == (
        ["a.wav", "c.wav"],
        [FIRST, SECOND],
    )
    expect(page.get_by_role("alert")).to_contain_text("b.wav: ")
    expect(page.locator(".details").first).to_have_text("English · moonshine-tiny")


def test_it_follows_the_text_and_does_not_jump_at_the_end(page):
    drop(page, wav(sentences(60)[0]))
    wait_for(page, "Done.")
    expect(page.locator(".word").last).to_be_in_viewport()
    assert page.evaluate("scrollY") > 300


def test_it_leaves_a_reader_who_has_scrolled_away(page):
    lines = [
        {"type": "segment", "start": 3 * n, "end": 3 * n, "text": "Dog.", "words": []}
        for n in range(60)
    ]
    expect(button(page, "Choose a file")).to_be_visible()
    page.evaluate("""() => {
      const stream = new TransformStream();
      window.writer = stream.writable.getWriter();
      fetch = async () => new Response(stream.readable.pipeThrough(new TextEncoderStream()));
    }""")
    drop(page, spoken(FIRST))
    for count, part in ((40, lines[:40]), (60, lines[40:])):
        page.evaluate(
            "text => { writer.write(text) }", "".join(json.dumps(line) + "\n" for line in part)
        )
        expect(page.locator(".word")).to_have_count(count)
        assert page.evaluate(SCROLL_TO_TOP) == (count == 40)


def test_the_playback_mark_skips_no_word(page):
    drop(page, spoken(SAMPLE_TEXT))
    wait_for(page, "Done.")
    page.locator("audio").evaluate("""player => {
      window.marked = new Set();
      const note = () => marked.add(document.querySelector(".playing")?.textContent);
      const watched = { subtree: true, attributeFilter: ["class"] };
      new MutationObserver(note).observe(document.body, watched);
      [player.playbackRate, player.muted] = [8, true];
      player.play();
    }""")
    expect(page.locator(".playing")).to_have_text("dog.")
    assert " ".join(filter(None, page.evaluate("[...marked]"))) == SAMPLE_TEXT


def test_a_drag_from_the_edge_of_a_word_selects_text(page):
    drop(page, spoken(SAMPLE_TEXT))
    wait_for(page, "Done.")
    first, last = (button(page, word).bounding_box() for word in ("brown", "fox"))
    page.mouse.move(first["x"] + 1, height := first["y"] + first["height"] / 2)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 1, height, steps=5)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()").strip() == "brown fox"
    assert page.locator("audio").evaluate("player => player.paused")


def test_html_shows_as_text_and_doubt_is_marked(page):
    sure = {"start": 0, "end": 1, "text": HTML, "probability": 0.9}
    unsure = {**sure, "text": " maybe", "probability": 0.2}
    segment = {"type": "segment", **sure, "words": [sure, unsure]}
    events = [segment, {"type": "error", "error": {"message": HTML}}]
    reply_with(page, "".join(json.dumps(event) + "\n" for event in events))
    drop(page, spoken(FIRST, f"{HTML}.wav"))
    expect(page.get_by_role("alert")).to_have_text(f"{HTML}.wav: {HTML}")
    assert page.locator("h2").inner_text() == f"{HTML}.wav"
    assert page.locator(".word").all_inner_texts() == [HTML, "maybe"]
    assert page.locator(".word.doubtful").all_inner_texts() == ["maybe"]
    assert page.locator("img, b").count() == 0


def test_an_error_page_from_a_proxy_does_not_lock_the_page(page):
    reply_with(page, "<html>", 502)
    drop(page, spoken(FIRST))
    expect(page.get_by_role("alert")).to_have_text("talk.wav: The server answered 502.")
    expect(button(page, "Choose a file")).to_be_visible()
