"""How quickly the page's editor answers with three hours of text."""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page

from asr_runtime import Segment, Transcript, Word
from benchmarks.data import corpus
from benchmarks.tables import Rows

HOURS = 3
WORD_SECONDS = 0.33  # 180 words a minute, which is fast talk.
VOCABULARY = ("the", "of", "and", "we", "that", "council", "budget", "really", "think", "because")
DOUBTFUL_SHARE = 0.08
# From each key's arrival to the frame after its result has been painted.
WATCH_KEYS = """() => {
  window.delays = [];
  addEventListener("keydown", ({ timeStamp }) => setTimeout(() => requestAnimationFrame(
    () => setTimeout(() => delays.push(performance.now() - timeStamp))
  )), true);
}"""
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def conversation(hours: float) -> Transcript:
    """Sentences of random words, with another speaker after every third or so."""
    chance, segments, at, speaker = random.Random(0), [], 0.0, "A"
    while at < 3600 * hours:
        words = []
        for index in range(chance.randint(3, 20)):
            text, is_doubtful = chance.choice(VOCABULARY), chance.random() < DOUBTFUL_SHARE
            times = {"start": round(at, 2), "end": round(at := at + WORD_SECONDS, 2)}
            words.append(Word(text=" " * bool(index) + text, doubtful=is_doubtful, **times))
        speaker = chance.choice("ABCD") if chance.random() < 0.4 else speaker
        text, times = (
            "".join(w.text for w in words),
            {"start": words[0].start, "end": words[-1].end},
        )
        segments.append(Segment(text=text, words=words, speaker=speaker, **times))
    return Transcript(segments=segments, duration=at)


def measure() -> Rows:
    sys.path.insert(0, str(corpus.ROOT / "tests"))
    from helpers.browser import launched
    from helpers.serving import Server

    yield "", "Opening, s", "A keystroke, ms", "Replacing a tenth of the words, s"
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for name in ("chromium", "firefox"):
            with launched(name) as browser:
                page = browser.new_page(viewport={"width": 1280, "height": 800})
                cells = _times(page, server.url, conversation(HOURS))
            yield name.title(), *cells


def _times(page: Page, url: str, transcript: Transcript) -> tuple[str, str, str]:
    def whole(*steps: Callable[[], object]) -> str:
        began = time.perf_counter()
        for step in steps:
            step()
        page.evaluate(PAINTED)
        return f"{time.perf_counter() - began:.1f}"

    file = {"name": "long.json", "mimeType": "text/plain", "buffer": transcript.to("json").encode()}
    shown, saved = (
        page.locator("#text p").first.wait_for,
        page.locator("#saved[aria-busy=false]").wait_for,
    )
    page.goto(url)
    page.locator("#model option").wait_for(state="attached")
    opening = whole(lambda: page.set_input_files("#file", file), shown, saved)
    page.evaluate(WATCH_KEYS)
    page.locator("#text p").nth(page.locator("#text p").count() // 2).click()
    for key in "correctingawordinplace" * 2:
        page.keyboard.press(key)
        page.wait_for_timeout(150)
    keystroke = f"{statistics.median(page.evaluate('delays')):.0f}"
    page.click("#find")
    page.fill("#wanted", "council")
    page.fill("#replacement", "city council")
    return opening, keystroke, whole(lambda: page.click("#replace-all"), saved)
