"""Seeded work in two tabs, in Chromium and Firefox, checked at each step against a plain record."""

import io
import os
import random
import re
from dataclasses import dataclass, field

import pytest
import soundfile
from helpers.audio import join, wav
from helpers.browser import (
    STORED_RECORDS,
    another_tab,
    button,
    click_at,
    dictate,
    double_click,
    download_bytes,
    drop,
    go_to,
    names,
    open_transcript,
    opened,
    passages,
    press,
    transcript_of,
    until,
    wait_for,
)
from helpers.fake import SENTENCES, find_words, say
from helpers.interview import INTERVIEW, TEXTS
from helpers.serving import Restartable
from playwright.sync_api import expect

from asr_runtime.text.scripts import letters

SEEDS = range(int(os.environ.get("ASR_RUNTIME_TEST_PAGE_SEEDS", 1)))
SHOWN = """() => [...document.querySelectorAll("#text p")].map((it) => it.textContent)"""
SELECTED = """() => {
  const range = getSelection().getRangeAt(0), all = [...document.querySelectorAll("#text p")];
  return [all.indexOf(range.startContainer.parentElement), range.startOffset, range.endOffset];
}"""
# A driven browser shows every tab as in sight. A user's hides all but one, which the page heeds.
HIDE = """value => {
  if (value === document.hidden) return;
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


@dataclass
class Kept:
    """What the user expects of one transcript."""

    texts: list
    said: list = field(default_factory=list)  # The sentences in its recording.
    is_dictation: bool = False


class User:
    def __init__(self, page, server, seed):
        self.tabs, self.server = [page, another_tab(page)], server
        self.chance, self.library, self.count = random.Random(seed), {}, 0
        self.page, self.name = page, None

    @property
    def kept(self):
        return self.library[self.name]

    def visit(self, page, name):
        self.page, self.name = page, name
        page.bring_to_front()
        for tab in self.tabs:
            tab.evaluate(HIDE, tab is not page)
        expect(names(page)).to_have_text([*reversed(self.library)])
        until(page, "!location.hash || !document.getElementById('editor').hidden")  # It has loaded.
        if name and page.title() != f"{name} · asr-runtime":
            if page.locator("#editor").is_visible():
                go_to(page)
            page.get_by_role("link", name=name).click()
            expect(page.get_by_label("Name of the transcript")).to_have_value(name)
        if name:
            self.check()

    def check(self):
        expect(passages(self.page)).to_have_text(self.kept.texts)
        assert self.page.evaluate(SHOWN) == self.kept.texts
        expect(self.page.locator("#elsewhere")).to_be_hidden()

    def check_recording(self):
        expect(button(self.page, "Play")).to_be_visible()
        samples, _ = soundfile.read(io.BytesIO(download_bytes(self.page, "Recording")[1]))
        said = " ".join(self.kept.said).lower().replace(".", "").split()
        assert [word for _, _, word in find_words(samples)] == said

    def new_name(self):
        self.count += 1
        return f"n{self.count:03}"

    def type(self):
        texts, chance = self.kept.texts, self.chance
        at = chance.randrange(len(texts))
        ends = [n + 1 for n, letter in enumerate(texts[at]) if letter.isalpha()]
        offset, typed = chance.choice(ends), chance.choice(["x", " and so", "é,"])
        click_at(self.page, at, offset)
        self.page.keyboard.type(typed)
        texts[at] = texts[at][:offset] + typed + texts[at][offset:]

    def open(self):
        open_transcript(self.page, INTERVIEW, name := self.new_name())
        self.library[name], self.name = Kept([*TEXTS]), name

    def review(self):
        page, texts = self.page, self.kept.texts
        if not button(page, "Next doubt").is_visible():
            return
        button(page, "Next doubt").click()
        expect(button(page, "Keep")).to_be_visible()
        at, start, end = page.evaluate(SELECTED)
        if not page.locator("#accept").is_visible() or self.chance.random() < 0.3:
            double_click(button(page, "Keep"))
            return
        other = page.locator("#accept").inner_text().partition("“")[2]
        double_click(page.locator("#accept"))
        now = page.evaluate(SHOWN)[at]
        assert letters(now) == letters(texts[at][:start] + other + texts[at][end:])
        texts[at] = now

    def find(self):
        button(self.page, "Find and replace").click()
        self.page.keyboard.type(self.chance.choice(self.kept.texts).split()[-1])

    def replace_and_undo(self):
        self.find()
        self.page.get_by_label("Replace with").fill("other")
        press(self.page, "Enter")
        expect(self.page.locator("#text")).to_contain_text("other")
        press(self.page, "Control+z", "Escape")

    def rename(self):
        old, self.name = self.name, self.new_name()
        self.page.get_by_label("Name of the transcript").fill(self.name)
        self.library = {self.name if n == old else n: kept for n, kept in self.library.items()}

    def download(self):
        assert letters(transcript_of(self.page).text) == letters("".join(self.kept.texts))

    def reload(self):
        self.page.reload()

    def remove(self):
        button(self.page, "Remove").click()
        wait_for(self.page, f"Removed {self.name}.")
        del self.library[self.name]
        self.visit(self.page, next(iter(self.library), None))

    def dictate(self, accident=None):
        page, sentence = self.page, self.chance.choice(SENTENCES)
        earlier = [name for name, kept in self.library.items() if kept.is_dictation]
        if earlier:
            self.visit(page, earlier[0])
        elif self.name:
            go_to(page)
        before = " ".join(self.kept.texts) if earlier else ""
        dictate(page, join(0.5, say(sentence), 90), "Dictate more" if earlier else "Dictate")
        wait_for(page, "Listening…")
        if accident:
            page.wait_for_timeout(self.chance.uniform(0, 4000))
            accident()
            page.wait_for_timeout(self.chance.uniform(0, 2000))
            self.server.come_back()
        wanted = f"{before} {sentence}".strip()
        until(
            page,
            f"text => !document.querySelector('.tentative') && ({SHOWN})().join(' ') === text",
            wanted,
        )
        button(page, "Stop").click()
        wait_for(page, "Done.")
        if not earlier:
            self.library["Dictation"], self.name = Kept([], is_dictation=True), "Dictation"
        self.kept.texts = page.evaluate(SHOWN)
        self.kept.said.append(sentence)
        assert " ".join(self.kept.texts) == wanted

    def dictate_and_kill(self):
        self.dictate(self.server.kill)

    def dictate_and_hang(self):
        self.dictate(self.server.hang)

    def upload(self, accident=None):
        page, sentence, name = self.page, self.chance.choice(SENTENCES), f"{self.new_name()}.wav"
        if accident:
            accident()
        drop(page, wav(join(0.5, say(sentence), 0.5), name))
        expect(names(page).first).to_have_text(name)
        if accident and self.name:
            self.type()
        self.server.come_back()
        expect(page.locator("#transcripts small").first).to_have_text(re.compile(r"0:0[1-9]$"))
        self.library[name] = Kept([sentence], [sentence])
        self.visit(page, name)

    def kill_and_upload(self):
        self.upload(self.server.kill)

    def hang_and_upload(self):
        self.upload(self.server.hang)


ACTIONS = [User.open, User.dictate, User.dictate_and_kill, User.dictate_and_hang, User.upload]
ACTIONS += [User.kill_and_upload, User.hang_and_upload, User.find, User.replace_and_undo]
ACTIONS += [User.rename, User.download, *[User.review] * 4, *[User.reload, User.remove] * 2]


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_doubled_or_revived(browser, tmp_path, seed):
    with Restartable(tmp_path) as server, opened(browser, server) as page:
        user = User(page, server, f"{browser.browser_type.name} {seed}")
        chance = user.chance
        for action in chance.sample(ACTIONS, len(ACTIONS)):
            has_doubts = [name for name, kept in user.library.items() if not kept.said]
            choices = has_doubts if action is User.review else [*user.library]
            user.visit(chance.choice(user.tabs), chance.choice(choices or [None]))
            if not user.name:
                user.open()
            print(action.__name__, user.name)  # Shown if it fails.
            action(user)
            if user.name:
                user.check()
                user.type()
                user.check()
        for tab in user.tabs:
            tab.reload()
            for name in user.library:
                user.visit(tab, name)
                user.check_recording()
        assert tab.evaluate(STORED_RECORDS)[0] == len(user.library)
