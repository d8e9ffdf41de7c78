"""The page in a real, headless browser."""

import base64
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from helpers.audio import wav
from helpers.needs import needed

expect.set_options(timeout=30_000)

PROGRAMS = {"chromium": ("chromium", "google-chrome"), "firefox": ("firefox", "firefox-esr")}
WIDTH, HEIGHT = 360, 700
# Playwright drives an installed Firefox over WebDriver BiDi, which does not report downloads.
SPIES = """
window.saved = [];
const blobs = new Map(), createObjectURL = URL.createObjectURL;
URL.createObjectURL = (blob) => {
  const url = createObjectURL(blob);
  blobs.set(url, blob);
  return url;
};
HTMLAnchorElement.prototype.click = async function () {
  saved.push([this.download, await blobs.get(this.href).text()]);
};
window.bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
"""
# Firefox's own fake microphone can only beep.
MICROPHONE = """sound => {
  navigator.mediaDevices.getUserMedia = async () => {
    const context = new AudioContext();
    const buffer = await context.decodeAudioData(bytesOf(sound).buffer);
    const source = new AudioBufferSourceNode(context, { buffer });
    const { stream } = source.connect(context.createMediaStreamDestination());
    source.start();
    window.track = stream.getAudioTracks()[0];
    return stream;
  };
}"""
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, data] of files) dataTransfer.items.add(new File([bytesOf(data)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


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
def opened(browser, server):
    """A phone's width. The page must not fail, overflow or load anything from elsewhere."""
    with browser.new_context(viewport={"width": WIDTH, "height": HEIGHT}) as context:
        page, failures, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: failures.append(error))
        page.on("request", lambda request: urls.append(request.url))
        page.add_init_script(SPIES)
        page.goto(server.url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert failures == []
    assert all(
        url.removeprefix("blob:").startswith((server.url, "data:", "about:")) for url in urls
    )


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def unlock(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def drop(page, *files):
    expect(button(page, "Choose a file")).to_be_visible()
    page.evaluate(DROP, [(name, base64.b64encode(data).decode()) for name, data in files])


def dictate(page, samples):
    page.evaluate(MICROPHONE, base64.b64encode(wav(samples)[1]).decode())
    button(page, "Use the microphone").click()


def wait_for(page, status):
    expect(page.get_by_role("status")).to_have_text(status)


def download(page, format):
    """The file's name and text."""
    button(page, format).first.click()
    return tuple(
        page.evaluate("""async () => {
      while (!saved.length) await new Promise((resolve) => setTimeout(resolve, 20));
      return saved.pop();
    }""")
    )


def texts(page):
    return page.locator("article .text").all_inner_texts()
