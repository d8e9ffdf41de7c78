"""Correcting, reviewing, saving and downloading, in Chromium and Firefox."""

import io
import json
from dataclasses import replace

import docx
import pytest
import soundfile
from helpers import browser as browsers
from helpers.audio import RATE, join, wav
from helpers.browser import (
    another_tab,
    button,
    chromium_only,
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
    until,
    wait_for,
)
from helpers.needs import ROOT
from helpers.serving import Server
from playwright.sync_api import expect

from asr_runtime import Segment, Transcript, Word
from asr_runtime.transcript import turns_of
from asr_runtime.transcript.writers import FORMATS

HTML = "<img src=x onerror=document.title=1><b>bold"
# A doubtful word has a bar, and after that any alternative. A dash is the alternative of no word.
SCRIPT = [
    ("A", "Hello Anna, how are you? We met in Perth|Paris. It was the the|- best."),
    ("B", "Find|fine, thanks. I plan to ask Ann| again."),
    ("A", "Good. Ask Ann today."),
]
TEXTS = [
    "Hello Anna, how are you? We met in Perth. It was the the best.",
    "Find, thanks. I plan to ask Ann again.",
    "Good. Ask Ann today.",
]
PLAYS_FLAC = """() => {
  const { src, duration } = document.querySelector("audio");
  return duration > 0 && blobs.get(src).type === "audio/flac";
}"""
REFUSALS = {
    "full disk": 'throw new DOMException("", "QuotaExceededError")',
    # It then has no error, as when Firefox ends it for a reload.
    "ended transaction": "this.transaction.abort()",
}
STORED_RECORDS = """async () => {
  const done = (it) => new Promise((resolve) => (it.onsuccess = () => resolve(it.result)));
  const database = await done(indexedDB.open("asr-runtime"));
  const count = (name) => done(database.transaction(name).objectStore(name).count());
  return Promise.all([...database.objectStoreNames].map(count));
}"""


def interview():
    segments, words, at = [], [], 1.0
    for speaker, line in SCRIPT:
        for token in line.split():
            mark = token[len(token.rstrip(".,?")) :]
            text, bar, other = token.rstrip(".,?").partition("|")
            word = Word(start=at, end=at + 0.25, text=" " * bool(words) + text + mark)
            alternative = other.strip("-") if other else None
            words.append(
                replace(word, probability=0.8, doubtful=bool(bar), alternative=alternative)
            )
            at += 0.375
            if mark in (".", "?"):
                text, facts = "".join(w.text for w in words), {"speaker": speaker, "model": "fake"}
                segments.append(
                    Segment(start=words[0].start, end=at - 0.125, text=text, words=words, **facts)
                )
                words, at = [], at + 0.5
    return Transcript(segments=segments, duration=at, turns=turns_of(segments))


INTERVIEW = interview()


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def browser(request):
    with browsers.launched(request.param) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("editor")) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        recording = wav(join(INTERVIEW.duration), "tape 1.wav")
        drop(page, ("talk.json", INTERVIEW.to("json").encode("utf-16")), recording)
        expect(passages(page)).to_have_text(TEXTS)
        expect(button(page, "Play")).to_be_visible()
        yield page


def timed(transcript):
    return [(w.text.strip(), w.start, w.end) for s in transcript.segments for w in s.words]


def speakers(page):
    return page.locator("#text .speaker")


def wait_until_saved(page):
    page.evaluate("() => new Promise(requestAnimationFrame)")
    expect(page.locator("#saved")).to_have_attribute("aria-busy", "false")


def audio(page, name):
    return page.locator("audio").evaluate(f"it => it.{name}")


def test_a_corrected_word_leaves_every_time_as_it_was_in_every_download(page):
    select(page, "Anna", edge="end")
    press(page, *["Backspace"] * 5)
    page.keyboard.type(" Zoë")
    page.reload()  # At once.
    expect(passages(page).first).to_have_text(TEXTS[0].replace("Anna", "Zoë"))
    until(page, "document.querySelector('audio').currentTime === 1.375")  # At the edited word.

    edited = transcript_of(page)
    assert timed(edited) == [
        (text.replace("Anna", "Zoë"), *times) for text, *times in timed(INTERVIEW)
    ]
    assert (edited.turns, edited.warnings, edited.source) == (INTERVIEW.turns, (), "tape 1.wav")
    assert download(page, "srt") == ("talk.srt", INTERVIEW.to("srt").replace("Anna", "Zoë"))
    assert download(page, "rttm")[1] == INTERVIEW.to("rttm").replace("audio", "tape_1")
    assert download(page, "csv")[1].startswith("\ufeff")
    for format in FORMATS.keys() - {"json", "srt", "rttm", "docx"}:
        text = download(page, format)[1]
        assert ("Zoë" in text, "Anna" in text) == (True, False), format
    title, first, *_ = docx.Document(io.BytesIO(download_bytes(page, "docx")[1])).paragraphs
    assert (title.text, "Hello Zoë, how" in first.text) == ("talk", True)


def test_review_by_keyboard(page):
    left = page.locator("#doubts")
    expect(left).to_have_text("4 doubtful words left")
    expect_marked(page, "doubtful", ["Perth.", "the", "Find,", "Ann"])
    page.locator("audio").evaluate("""it => {
      it.addEventListener("play", () => (window.heard ??= [it.currentTime]));
      it.addEventListener("timeupdate", () => heard.push(it.currentTime));
    }""")
    press(page, "F8")
    assert page.evaluate("String(getSelection())") == "Perth"
    until(page, "window.heard && document.querySelector('audio').paused")
    (_, start, end), heard = timed(INTERVIEW)[8], page.evaluate("heard")
    assert start - 2 < heard[0] < start - 0.3
    assert end + 0.3 < max(heard) < end + 3
    expect(button(page, "Use “Paris”")).to_be_visible()
    press(page, "F9", "F9", "F9")
    expect(left).to_have_text("1 doubtful word left")
    press(page, "F9")  # This one has no alternative.
    expect(button(page, "Keep")).to_be_visible()
    expect(left).to_have_text("1 doubtful word left")
    press(page, "F2")
    expect(left).to_have_text("No doubtful words left")

    reviewed = transcript_of(page)
    assert "in Paris. It was the best. Fine, thanks. I plan to ask Ann again." in reviewed.text
    kept = [times for at, (_, *times) in enumerate(timed(INTERVIEW)) if at != 12]
    assert [times for _, *times in timed(reviewed)] == kept
    assert not any(word.doubtful for segment in reviewed.segments for word in segment.words)
    press(page, *["Control+z"] * 4)
    expect(passages(page)).to_have_text(TEXTS)
    press(page, "Control+a", "F2")
    expect(left).to_have_text("No doubtful words left")


@chromium_only
def test_a_word_that_is_left_out_passes_on_its_marks_and_nothing_else(page):
    script = """async ([texts, at]) => {
      const { accepted, doubtsOf } = await import("/page/files/text/doubts.js");
      const { appended } = await import("/page/files/text/segments.js");
      const doubt = { doubtful: true, alternative: "" };
      const words = texts.map((text, start) => ({ text, start, end: start + 1, ...doubt }));
      const state = { passages: appended([], [{ start: 0, text: texts.join(" "), words }]) };
      const left = accepted(state, doubtsOf(state)[at]);
      return [left.passages[0].text, doubtsOf(left).map(({ word }) => word.start)];
    }"""
    for text, at, left in (
        ("The the dog.", 0, "The dog."),
        ("Go on, on.", 2, "Go on."),
        ("Yes. Right. Go on.", 1, "Yes. Go on."),
        ("Yes. Right.", 1, "Yes."),
        ("He said “a cat”.", 2, "He said “cat”."),
        ("Yes.", 0, ""),
    ):
        others = [start for start in range(len(text.split())) if start != at]
        assert page.evaluate(script, [text.split(), at]) == [left, others]


def test_passages_are_split_joined_and_given_to_speakers(page):
    select(page, "We met", edge="start")
    press(page, "Enter", "Control+b")
    page.get_by_label("New speaker").fill(HTML)
    press(page, "Enter")
    expect(speakers(page)).to_have_text(["A", HTML, "B", "A"])
    press(page, "ArrowLeft")  # The caret is back in the text, and passes the heading.
    page.keyboard.type("!")
    select(page, "again.", 2, "end")
    press(page, "Delete")
    expect(passages(page)).to_have_text(
        ["Hello Anna, how are you?!", TEXTS[0].partition("? ")[2], " ".join(TEXTS[1:])]
    )
    edited = transcript_of(page)
    assert [times for _, *times in timed(edited)] == [times for _, *times in timed(INTERVIEW)]
    assert ([turn.speaker for turn in edited.turns], edited.warnings) == (
        ["A", HTML, HTML, "B", "B", "B", "B"],
        (),
    )

    button(page, "Name the speakers").click()
    page.get_by_label("Name of A").fill("Zoë")
    page.get_by_label("Merge B into").focus()
    page.get_by_label("Merge B into").select_option(HTML)
    press(page, "Escape")
    expect(speakers(page)).to_have_text(["Zoë", HTML, HTML])
    assert [part.partition(": ")[0] for part in download(page, "txt")[1].split("\n\n")] == [
        "Zoë",
        HTML,
        HTML,
    ]
    assert page.locator("img, b").count() == 0
    press(page, *["Control+z"] * 6)
    expect(passages(page)).to_have_text(TEXTS)
    expect(speakers(page)).to_have_text(["A", "B", "A"])
    press(page, *["Control+Shift+z"] * 6)
    expect(speakers(page)).to_have_text(["Zoë", HTML, HTML])


def test_a_selection_across_passages_is_copied_and_typed_over(page):
    select(page, "best.", edge="start")
    press(page, "Shift+Control+End", *["Shift+ArrowLeft"] * len(" today."))
    page.evaluate("addEventListener('copy', e => copied = e.clipboardData.getData('text'))")
    press(page, "Control+c")
    assert page.evaluate("copied") == f"A: best.\n\nB: {TEXTS[1]}\n\nA: Good. Ask Ann"
    page.keyboard.type("day")
    expect(passages(page)).to_have_text([TEXTS[0].replace("best.", "day today.")])
    assert timed(transcript_of(page))[-1] == timed(INTERVIEW)[-1]
    press(page, "Control+a", "Backspace")
    expect(passages(page)).to_have_text([""])
    page.keyboard.type("One\nTwo")
    expect(passages(page)).to_have_text(["One", "Two"])
    assert download(page, "txt")[1] == "A: One\n\nA: Two\n"


def test_find_and_replace(page):
    press(page, "Control+f")
    page.keyboard.type("ann")
    expect(page.locator("#matches")).to_have_text("1 of 3")
    page.get_by_label("Whole words").check()
    expect_marked(page, "found", ["Ann", "Ann"])
    page.get_by_label("Replace with").fill("Mary $& Ann")
    button(page, "Replace all").click()
    press(page, "Escape")
    expect(page.get_by_role("textbox", name="Transcript", exact=True)).to_be_focused()
    expect(passages(page)).to_have_text([text.replace("Ann ", "Mary $& Ann ") for text in TEXTS])
    assert {*timed(transcript_of(page))} > {*timed(INTERVIEW)}
    press(page, "Control+z")
    expect(passages(page)).to_have_text(TEXTS)


def test_the_audio_is_steered_from_the_text(page):
    page.mouse.click(*select(page, "thanks", 1))
    (start,) = [start for text, start, _ in timed(INTERVIEW) if text == "thanks."]
    assert (audio(page, "currentTime"), audio(page, "paused")) == (pytest.approx(start), True)
    press(page, "Control+j", "Control+.")
    assert (audio(page, "currentTime"), audio(page, "playbackRate")) == (
        pytest.approx(start - 3),
        1.25,
    )
    page.locator("audio").evaluate("it => it.playbackRate = 0")  # So that it stays where it is.
    press(page, "Control+Enter")
    expect_marked(page, "playing", ["thanks."])
    press(page, "Escape")
    expect(button(page, "Play")).to_be_visible()
    expect(page.get_by_role("textbox", name="Transcript", exact=True)).to_be_focused()


def test_two_tabs_share_one_transcript(page):
    other = another_tab(page)
    expect(passages(other)).to_have_text(TEXTS)
    select(other, "Hello")
    other.keyboard.type("Hi")
    expect(passages(page).first).to_contain_text("Hi Anna")
    button(other, "Play").click()
    page.bring_to_front()
    button(page, "Play").click()
    until(other, "document.querySelector('audio').paused")

    # A tab that misses the news neither overwrites nor removes what is newer.
    other.evaluate("() => { BroadcastChannel.prototype.postMessage = () => {} }")
    select(other, "Good", 2)
    other.keyboard.type("Well")
    wait_until_saved(other)
    select(page, "thanks", 1)
    page.keyboard.type("ta")
    merged = [
        TEXTS[0].replace("Hello", "Hi"),
        TEXTS[1].replace("thanks", "ta"),
        "Well. Ask Ann today.",
    ]
    for tab in (page, other):
        expect(passages(tab)).to_have_text(merged)
    other.keyboard.type(" then")
    wait_until_saved(other)
    button(page, "Remove").click()
    expect(page.get_by_role("alert")).to_contain_text("it was not removed")
    expect(passages(page).last).to_have_text("Well then. Ask Ann today.")
    expect(names(page)).to_have_text(["talk"])

    button(page, "Remove").click()
    expect(button(page, "Choose files")).to_be_focused()
    wait_for(other, "talk was removed in another tab.")
    other.reload()
    expect(button(other, "Choose files")).to_be_visible()
    assert other.evaluate(STORED_RECORDS) == [0, 0, 0]


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refused_write_is_reported_and_the_edit_is_saved_with_the_next(page, refusal):
    page.evaluate(f"""() => {{
      window.put = IDBObjectStore.prototype.put;
      IDBObjectStore.prototype.put = function () {{ {REFUSALS[refusal]} }};
    }}""")
    select(page, "Hello")
    page.keyboard.type("H")
    expect(page.get_by_role("alert")).to_contain_text("could not save it")
    expect(page.locator("#saved")).to_have_text("Not saved")
    page.evaluate("() => { IDBObjectStore.prototype.put = put }")
    page.keyboard.type("i")
    expect(passages(another_tab(page)).first).to_contain_text("Hi Anna")


def test_what_the_released_page_stored_opens_whole(browser, server):
    stored = json.loads((ROOT / "tests/released/page-storage-1.json").read_text("utf-8"))
    spoilt = {"asr-runtime/1/spoilt": "{"}
    with opened(browser, server) as page:
        texts = {key: json.dumps(record) for key, record in stored.items()}
        page.evaluate("texts => { Object.assign(localStorage, texts) }", texts | spoilt)
        for _ in range(2):
            page.reload()
            expect(names(page)).to_have_text(["Dictation", "interview.wav"])
            until(page, "localStorage.length === 1")
        assert page.evaluate("({...localStorage})") == spoilt
        for record in stored.values():
            page.get_by_role("link", name=record["name"]).click()
            old = Transcript.from_json(json.dumps(record["transcript"])).renamed(record["names"])
            new = transcript_of(page)
            segments = [
                replace(
                    s, starts_paragraph=None, words=[replace(w, doubtful=False) for w in s.words]
                )
                for s in new.segments
            ]
            assert replace(new, segments=segments, warnings=()) == old
            assert new.warnings == ("unfinished",) * bool(record["unfinished"])
            go_to(page)


@chromium_only
def test_a_transcript_gets_its_recording_later_and_a_wrong_file_is_named(browser, server):
    with opened(browser, server) as page:
        without_words = [replace(segment, words=()) for segment in INTERVIEW.segments]
        untimed = replace(INTERVIEW, segments=without_words)
        drop(page, ("notes.json", b"[1]"), ("talk.json", untimed.to("json").encode()))
        expect(page.get_by_role("alert")).to_contain_text(
            "notes.json: This is not a JSON transcript"
        )
        button(page, "Dismiss").click()
        expect(page.get_by_role("alert")).to_be_empty()
        expect(page.get_by_role("textbox", name="Transcript", exact=True)).to_be_focused()
        select(page, "Hello")
        page.keyboard.type("Good morning")
        found = [(s.start, s.end, s.words) for s in transcript_of(page).segments]
        assert found == [(s.start, s.end, ()) for s in without_words]
        expect(button(page, "Add the recording")).to_be_visible()
        name, data = wav(join(2), "short.wav")
        page.locator("#recording-file").set_input_files(
            {"name": name, "mimeType": "audio/wav", "buffer": data}
        )
        expect(page.get_by_role("alert")).to_contain_text("The recording ends at 0:02")


@pytest.mark.parametrize("format", ["MP3", "AIFF"])
def test_a_recording_that_browsers_misplace_or_refuse_is_heard_from_a_copy(page, sample, format):
    soundfile.write(file := io.BytesIO(), join(20, sample), RATE, format=format)
    drop(page, ("again.json", INTERVIEW.to("json").encode()), ("tape", file.getvalue()))
    until(page, "document.title.startsWith('again')")
    until(page, PLAYS_FLAC)
    assert audio(page, "duration") == pytest.approx(20 + len(sample) / RATE, abs=0.1)
    assert download_bytes(page, "Recording") == ("tape", file.getvalue())


@chromium_only
def test_random_edits_move_no_other_word(page):
    script = (ROOT / "tests/helpers/random_edits.js").read_text("utf-8")
    for text in page.evaluate(script, json.loads(INTERVIEW.to("json"))):
        # The server finds nothing to mend, so words, text and times agree.
        fields = json.loads(text)
        read = Transcript.from_json(json.dumps(fields | {"turns": []}))
        assert read.warnings == ()
        assert timed(read) == [
            (w["text"].strip(), w["start"], w["end"])
            for s in fields["segments"]
            for w in s["words"]
        ]
