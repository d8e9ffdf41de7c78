"""Correcting, playing and downloading, in Chromium and Firefox."""

import io
import json
from dataclasses import replace

import docx
import pytest
import soundfile
from helpers import retiming
from helpers.audio import RATE, join, wav
from helpers.browser import (
    alert,
    button,
    chromium_only,
    click_at,
    download,
    download_bytes,
    drop,
    expect_marked,
    open_transcript,
    opened,
    passages,
    press,
    select,
    transcript_of,
    until,
    wait_for,
)
from helpers.fake import SENTENCES, say
from helpers.interview import INTERVIEW, TEXTS, interview
from helpers.needs import ROOT
from helpers.retiming import timed
from playwright.sync_api import expect

from asr_runtime import Transcript
from asr_runtime.transcript.writers import FORMATS

HTML = "<img src=x onerror=document.title=1><b>bold"
PLAYS_FLAC = """() => {
  const { src, duration } = document.querySelector("audio");
  return duration > 0 && blobs.get(src).type === "audio/flac";
}"""


@pytest.fixture
def page(blank):
    open_transcript(blank, INTERVIEW)
    expect(passages(blank)).to_have_text(TEXTS)
    return blank


def speakers(page):
    return page.locator("#text .speaker")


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
        name, data = wav(join(INTERVIEW.duration), "right.wav")
        page.locator("#recording-file").set_input_files(
            {"name": name, "mimeType": "audio/wav", "buffer": data}
        )
        expect(alert(page)).to_be_empty()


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


@pytest.mark.parametrize("away", ["find", "review", "name"])
def test_the_first_click_back_into_the_text_places_the_caret(page, away):
    if away == "find":
        press(page, "Control+f")
        page.keyboard.type("Perth")
    elif away == "review":  # On a phone, where the text does not take the focus.
        page.evaluate(
            "() => { matchMedia = () => ({ matches: true }); document.activeElement.blur() }"
        )
        button(page, "Next doubt").click()
    else:
        select(page, "Perth")
        page.get_by_label("Name of the transcript").click()
    expect_marked(page, "current", ["Perth"])
    click_at(page, 0, len("Hello"))
    page.keyboard.type("o")
    expect(passages(page).first).to_have_text(TEXTS[0].replace("Hello", "Helloo"))


def test_typed_words_are_timed_as_in_a_json_file(blank):
    script = """async ([transcript, old, now]) => {
      const { commonEnds } = await import("/page/files/text/difference.js");
      const { withText } = await import("/page/files/text/passages.js");
      const { emptyState, toJson, withTranscript } = await import("/page/files/text/segments.js");
      const state = withTranscript(emptyState({}), JSON.parse(transcript));
      const passage = state.passages.findIndex(({ text }) => text.includes(old));
      const at = state.passages[passage].text.indexOf(old), { head, tail } = commonEnds(old, now);
      const match = { passage, from: at + head, to: at + old.length - tail };
      return toJson(withText(state, match, now.slice(head, now.length - tail)));
    }"""
    for name, (index, text, _) in retiming.EDITS.items():
        texts = [retiming.ORIGINAL.to("json"), retiming.ORIGINAL.segments[index].text, text]
        retiming.check(name, Transcript.from_json(blank.evaluate(script, texts)))


@pytest.mark.parametrize("missed", [SENTENCES[1], "Fox."])
def test_a_sentence_that_the_model_missed_is_found_in_the_recording(blank, missed):
    samples = join(0.5, say(SENTENCES[0]), 1, say(missed), 0.5, say(SENTENCES[2]), 0.5)
    drop(blank, wav(samples))
    wait_for(blank, "Done.")
    heard = transcript_of(blank)
    first, _, last = heard.segments
    # The word before it has taken its time.
    words = (*first.words[:-1], replace(first.words[-1], end=last.start - 0.03))
    segments = [replace(first, words=words, end=words[-1].end), last]
    open_transcript(blank, replace(heard, segments=segments), "missed", samples)
    select(blank, SENTENCES[0], edge="end")
    blank.keyboard.type(f" {missed}")
    edited = timed(transcript_of(blank))
    assert edited == [pytest.approx(word, abs=0.02) for word in timed(heard)]
    after = -len(last.words)
    assert edited[:6] + edited[after:] == timed(heard)[:6] + timed(heard)[after:]


def test_typing_over_passages_up_to_a_word_leaves_that_word_its_time(page):
    select(page, "best.", edge="start")
    press(page, "Shift+Control+End", *["Shift+ArrowLeft"] * len("Ann today."))
    page.keyboard.type("day of ")
    expect(passages(page)).to_have_text([TEXTS[0].replace("best.", "day of Ann today.")])
    assert timed(transcript_of(page))[-2:] == timed(INTERVIEW)[-2:]


def test_where_two_talk_at_once_the_one_at_the_caret_is_marked(blank):
    one, other = interview([("A", "We met in Perth today.")]), interview([("B", "Oh yes I see.")])
    open_transcript(blank, replace(one, segments=[*one.segments, *other.segments], turns=()))
    blank.locator("audio").evaluate("it => it.playbackRate = 0")
    for passage, word in enumerate(["met", "yes"]):
        select(blank, word, passage, "start")
        press(blank, "Control+Enter")
        expect_marked(blank, "playing", [word])


def test_replacing_with_nothing_leaves_one_space_and_is_undone_from_the_fields(blank):
    open_transcript(blank, interview([("A", text := "Um, we um met, um, in summer um.")]))
    press(blank, "Control+f")
    blank.keyboard.type("um")
    blank.get_by_label("Whole words").check()
    blank.get_by_label("Replace with").focus()
    press(blank, *["Enter"] * 4)
    expect(passages(blank)).to_have_text(["We met, in summer."])
    assert passages(blank).text_content() == "We met, in summer."  # With its very spaces.
    press(blank, *["Control+z"] * 4)
    expect(passages(blank)).to_have_text([text])
    button(blank, "Replace all").click()
    assert passages(blank).text_content() == "We met, in summer."
    expect(blank.get_by_label("Find", exact=True)).to_have_value("um")


def is_taken(page, **key):
    script = """key => {
      const event = new KeyboardEvent("keydown", { ...key, bubbles: true, cancelable: true });
      return !document.getElementById("text").dispatchEvent(event);
    }"""
    return page.evaluate(script, key)


def test_keys_on_other_layouts_and_of_an_input_method(page):
    for key, code, is_shifted, speed in (
        ("ю", "Period", False, 1.25),  # Russian.
        ("б", "Comma", False, 1),
        (".", "Comma", True, 1.25),  # French.
        (",", "KeyM", False, 1),
    ):
        assert is_taken(page, key=key, code=code, ctrlKey=True, shiftKey=is_shifted)
        assert audio(page, "playbackRate") == speed
    assert not is_taken(page, key="Escape", keyCode=229)
    assert is_taken(page, key="Escape", keyCode=27)


def test_on_a_mac_control_is_left_for_editing(page):
    page.add_init_script("Object.defineProperty(navigator, 'platform', { value: 'MacIntel' })")
    page.reload()
    expect(passages(page)).to_have_text(TEXTS)
    assert not any(is_taken(page, key=key, ctrlKey=True) for key in "aekdbf")
    assert all(is_taken(page, key=key, metaKey=True) for key in "aekdf")


def test_every_button_is_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 320, "height": 600})
    page.evaluate("document.documentElement.style.setProperty('--control', '2.75rem')")  # Touch.
    press(page, "F8")
    expect(button(page, "Keep")).to_be_visible()
    edges = page.locator("#editor button:visible").evaluate_all(
        "all => all.map((it) => it.getBoundingClientRect().right)"
    )
    assert max(edges) <= 320
