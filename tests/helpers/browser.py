"""The page in a real, headless browser."""

import base64
import json
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from asr_runtime import Transcript
from helpers.audio import join, wav
from helpers.commands import wait_until
from helpers.needs import needed

expect.set_options(timeout=30_000)

PROGRAMS = {"chromium": ("chromium", "google-chrome"), "firefox": ("firefox", "firefox-esr")}
# For what does not depend on the browser.
chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
WIDTH, HEIGHT = 360, 700
SOCKET_NOTICE = re.compile(r"The connection to ws:|Firefox can.t establish a connection to .* ws:")
# Playwright drives an installed Firefox over WebDriver BiDi, which does not report downloads.
SPIES = """
window.saved = [];
window.blobs = new Map();
const createObjectURL = URL.createObjectURL;
URL.createObjectURL = (blob) => {
  const url = createObjectURL(blob);
  blobs.set(url, blob);
  return url;
};
HTMLAnchorElement.prototype.click = async function () {
  saved.push([this.download, (await blobs.get(this.href).bytes()).toBase64()]);
};
window.bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
"""
# Firefox's own fake microphone can only beep. The sound plays in the page's own context, because
# a stream between two contexts drops samples on a busy machine.
MICROPHONE = """sound => {
  navigator.mediaDevices.getUserMedia = async () => {
    const context = new AudioContext();
    const buffer = await context.decodeAudioData(bytesOf(sound).buffer);
    const { stream } = context.createMediaStreamDestination();
    AudioContext.prototype.createMediaStreamSource = function () {
      const source = new AudioBufferSourceNode(this, { buffer });
      return { connect: (node) => (source.connect(node), source.start()) };
    };
    window.track = stream.getAudioTracks()[0];
    return stream;
  };
}"""
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, data] of files) dataTransfer.items.add(new File([bytesOf(data)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
SELECT = """([passage, text, edge]) => {
  const node = document.querySelectorAll("#text p")[passage].firstChild;
  const from = node.data.indexOf(text), to = from + text.length;
  if (from < 0) throw Error(`${text} is not in ${node.data}`);
  document.getElementById("text").focus();
  const [anchor, focus] = { start: [from, from], end: [to, to] }[edge] ?? [from, to];
  getSelection().setBaseAndExtent(node, anchor, node, focus);
  const { x, y, width, height } = getSelection().getRangeAt(0).getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""
PLACE_OF = """async ([passage, offset]) => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 50)));
  await drawn();
  const node = document.querySelectorAll("#text p")[passage].firstChild, range = new Range();
  range.setStart(node, offset - 1), range.setEnd(node, offset);
  const sheet = document.getElementById("sheet"), frame = sheet.getBoundingClientRect();
  sheet.scrollTop += range.getBoundingClientRect().top - frame.top - frame.height / 2;
  await drawn();
  const { right, top, height } = range.getBoundingClientRect();
  return [right - 1, top + height / 2];
}"""
TWO_CLICKS = """it => {
  const clicks = [1, 1].map((detail) => new MouseEvent("click", { bubbles: true, detail }));
  for (const click of clicks) it.dispatchEvent(click);
}"""
STORED_RECORDS = """async () => {
  const done = (it) => new Promise((resolve) => (it.onsuccess = () => resolve(it.result)));
  const database = await done(indexedDB.open("asr-runtime"));
  const count = (name) => done(database.transaction(name).objectStore(name).count());
  return Promise.all([...database.objectStoreNames].map(count));
}"""
MARKED = """name => [...CSS.highlights.get(name)].map(
  ({ startContainer, startOffset, endOffset }) => startContainer.data?.slice(startOffset, endOffset)
)"""


@contextmanager
def launched(name, flags=()):
    program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    needed(program, f"{name} is not installed")
    with sync_playwright() as playwright:
        if name == "chromium":
            yield playwright.chromium.launch(
                executable_path=program, args=["--disable-quic", *flags]
            )
        else:
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs={
                    "media.autoplay.default": 0,
                    "media.cubeb.force_mock_context": True,
                },
            )


@contextmanager
def opened(browser, server, path=""):
    """A phone's width. No tab may fail, overflow or load anything from elsewhere."""
    with browser.new_context(viewport={"width": WIDTH, "height": HEIGHT}) as context:
        failures, urls = [], []
        context.on("weberror", lambda failure: failures.append(failure.error))
        context.on("request", lambda request: urls.append(request.url))
        context.on("dialog", lambda dialog: dialog.accept())
        context.add_init_script(SPIES)
        (page := context.new_page()).goto(server.url + path)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    # Firefox reports a socket to a server that has gone as an error, although the page handles it.
    failures = [each for each in failures if not SOCKET_NOTICE.match(each.message)]
    assert failures == [], [failure.stack for failure in failures]
    assert all(
        url.removeprefix("blob:").startswith((server.url, "data:", "about:")) for url in urls
    )


def another_tab(page):
    (tab := page.context.new_page()).goto(page.url)
    return tab


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def double_click(target):
    """A driven Firefox does not count clicks, and a stall would set their times too far apart."""
    expect(target).to_be_visible()
    if target.page.context.browser.browser_type.name == "chromium":
        target.dblclick()
    else:
        target.evaluate(TWO_CLICKS)


def unlock(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Enter")


def drop(page, *files):
    expect(page.locator("#host")).not_to_be_empty()  # The page's code has run.
    page.evaluate(DROP, [(name, base64.b64encode(data).decode()) for name, data in files])


def dictate(page, samples, name="Dictate"):
    page.evaluate(MICROPHONE, base64.b64encode(wav(samples)[1]).decode())
    button(page, name).click()


def wait_for(page, status):
    expect(page.get_by_role("status")).to_have_text(status)


def go_to(page, name=None):
    """The list of transcripts, and then the one with that name."""
    page.get_by_role("link", name="All transcripts").click()
    if name:
        page.get_by_role("link", name=name).click()
        expect(page.get_by_label("Name of the transcript")).to_have_value(name)


def download_bytes(page, format):
    """The file's name and content."""
    button(page, "Download").click()
    button(page, format).click()
    name, content = page.evaluate("""async () => {
      while (!saved.length) await new Promise((resolve) => setTimeout(resolve, 20));
      return saved.pop();
    }""")
    return name, base64.b64decode(content)


def download(page, format):
    name, content = download_bytes(page, format)
    return name, content.decode()


def transcript_of(page):
    return Transcript.from_json(download(page, "json")[1])


def passages(page):
    return page.locator("#text p")


def names(page):
    """Of the transcripts in the list."""
    return page.locator("#transcripts bdi")


def select(page, text, passage=0, edge=None):
    """Or puts the caret at its "start" or "end". Gives its place on the screen."""
    return page.evaluate(SELECT, [passage, text, edge])


def expect_marked(page, kind, texts):
    """Marks are drawn a frame after what causes them."""
    wanted = (
        f"JSON.stringify(({MARKED})(kind).sort()) === JSON.stringify({json.dumps(sorted(texts))})"
    )
    until(page, f"kind => {wanted}", kind)


def until(page, condition, argument=None):
    """Playwright's own wait_for_function needs eval, which the page's policy forbids."""
    wait_until(lambda: page.evaluate(condition, argument), 30)


def wait_until_saved(page):
    page.evaluate("() => new Promise(requestAnimationFrame)")
    expect(page.locator("#saved")).to_have_attribute("aria-busy", "false")


def alert(page):
    return page.get_by_role("alert")


def open_transcript(page, transcript, name="talk", samples=None):
    """With its recording, which is silent unless given."""
    recording = wav(join(transcript.duration) if samples is None else samples, "tape 1.wav")
    shown = page.evaluate("location.hash")  # The one before it may have the same name.
    drop(page, (f"{name}.json", transcript.to("json").encode("utf-16")), recording)
    until(page, "shown => location.hash !== shown", shown)
    expect(page.get_by_label("Name of the transcript")).to_have_value(name)
    expect(button(page, "Play")).to_be_visible()
    wait_until_saved(page)


def click_at(page, passage, offset):
    """As a user does, with no help from a script's selection."""
    expect(passages(page).nth(passage)).to_be_visible()
    expect(page.locator("#player")).to_be_visible()  # The recording's buttons move the text down.
    page.mouse.click(*page.evaluate(PLACE_OF, [passage, offset]))
