"""How quickly the page's editor answers with hours of text. It needs Playwright and the browsers.

python run.py python -m benchmarks.editor URL [--hours 3]    URL is a running `asr-runtime serve`
"""

import argparse
import random
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from asr_runtime import Segment, Transcript, Word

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


@contextmanager
def browser_page(name: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        channel = "moz-firefox" if name == "firefox" else None
        browser = playwright[name].launch(executable_path=shutil.which(name), channel=channel)
        yield browser.new_page(viewport={"width": 1280, "height": 800})


def measure(page: Page, url: str, transcript: Transcript) -> dict[str, str]:
    def whole(*steps: Callable[[], object]) -> str:
        began = time.perf_counter()
        for step in steps:
            step()
        page.evaluate(PAINTED)
        return f"{time.perf_counter() - began:.2f} s"

    def keys(*pressed: str) -> str:
        page.evaluate("delays = []")
        for key in pressed:
            page.keyboard.press(key)
            page.wait_for_timeout(150)
        delays = page.evaluate("delays")
        return f"{statistics.median(delays):.0f} ms, at most {max(delays):.0f}"

    file = {"name": "long.json", "mimeType": "text/plain", "buffer": transcript.to("json").encode()}
    shown, saved = (
        page.locator("#text p").first.wait_for,
        page.locator("#saved[aria-busy=false]").wait_for,
    )
    page.goto(url)
    page.locator("#model option").wait_for(state="attached")
    found = {"open the JSON": whole(lambda: page.set_input_files("#file", file), shown, saved)}
    found["reload"] = whole(page.reload, shown)
    page.evaluate(WATCH_KEYS)
    page.locator("#text p").nth(page.locator("#text p").count() // 2).click()
    found["a keystroke"] = keys(*"correctingawordinplace" * 2)
    found["split or join"] = keys(*["Enter", "Backspace"] * 5)
    found["review a word"] = keys("F8", *["F2"] * 19)
    page.click("#find")
    page.fill("#wanted", "council")
    page.fill("#replacement", "city council")
    found[f"replace all ({transcript.text.count('council')})"] = whole(
        lambda: page.click("#replace-all"), saved
    )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--hours", type=float, default=3.0)
    arguments = parser.parse_args()
    transcript = conversation(arguments.hours)
    print(f"{len(transcript.text.split())} words")
    for name in ("chromium", "firefox"):
        with browser_page(name) as page:
            for what, result in measure(page, arguments.url, transcript).items():
                print(f"{name:9}{what:22}{result}")


if __name__ == "__main__":
    main()
