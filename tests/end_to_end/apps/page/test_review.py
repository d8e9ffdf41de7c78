"""Deciding doubts, in Chromium and Firefox."""

import re

import pytest
from helpers.browser import (
    button,
    chromium_only,
    double_click,
    expect_marked,
    open_transcript,
    passages,
    press,
    select,
    transcript_of,
    until,
)
from helpers.interview import INTERVIEW, TEXTS, interview
from helpers.needs import granite, parakeet
from helpers.retiming import timed
from playwright.sync_api import expect

from asr_runtime import Recognizer, Transcript
from asr_runtime.text.scripts import letters

# Gives the text once each doubt has been decided, and the doubts as the page saw them.
DECIDE_ALL = """async ([transcript, accepts]) => {
  const { accepted } = await import("/page/files/text/accepting.js");
  const doubts = await import("/page/files/text/doubts.js");
  const { emptyState, toJson, withTranscript } = await import("/page/files/text/segments.js");
  let state = withTranscript(emptyState({}), JSON.parse(transcript));
  const found = doubts.doubtsOf(state).map((it) => [it.start, it.end, it.alternative ?? null]);
  let steps = 0;
  for (let doubt; ([doubt] = doubts.doubtsOf(state), doubt); steps++) {
    const decide = accepts && doubt.alternative !== undefined ? accepted : doubts.kept;
    state = doubts.withoutStaleAlternatives(state, decide(state, doubt));
  }
  return [toJson(state), found, steps];
}"""


@pytest.fixture
def page(blank):
    open_transcript(blank, INTERVIEW)
    return blank


def decided(page, transcript, *, accepts):
    text, found, steps = page.evaluate(DECIDE_ALL, [transcript.to("json"), accepts])
    assert found == [[doubt.start, doubt.end, doubt.alternative] for doubt in transcript.doubts]
    assert steps == len(found)
    return Transcript.from_json(text)


def test_review_by_keyboard(page):
    left = page.locator("#doubts")
    expect(left).to_have_text("4 doubts left")
    expect_marked(page, "doubtful", ["Perth.", "the", "Find,", "Ann"])
    page.locator("audio").evaluate("""it => {
      it.addEventListener("play", () => (window.heard ??= [it.currentTime]));
      it.addEventListener("timeupdate", () => heard.push(it.currentTime));
      const { pause } = it; // The page goes back at once, before the last event.
      it.pause = () => (window.heard?.push(it.currentTime), pause.call(it));
    }""")
    press(page, "F8")
    assert page.evaluate("String(getSelection())") == "Perth"
    until(page, "window.heard && document.querySelector('audio').paused")
    (_, start, end), heard = timed(INTERVIEW)[8], page.evaluate("heard")
    assert start - 2 < heard[0] < start - 0.3
    assert end + 0.3 < max(heard) < end + 3
    expect(button(page, "Use “Paris”")).to_be_visible()
    press(page, "F9", "F9", "F9")
    expect(left).to_have_text("1 doubt left")
    press(page, "F9")  # This one has no alternative.
    expect(button(page, "Keep")).to_be_visible()
    expect(left).to_have_text("1 doubt left")
    press(page, "F2")
    expect(left).to_have_text("No doubts left")

    reviewed = transcript_of(page)
    assert "in Paris. It was the best. Fine, thanks. I plan to ask Ann again." in reviewed.text
    kept = [times for at, (_, *times) in enumerate(timed(INTERVIEW)) if at != 12]
    assert [times for _, *times in timed(reviewed)] == kept
    assert not any(word.doubtful for segment in reviewed.segments for word in segment.words)
    press(page, *["Control+z"] * 4)
    expect(passages(page)).to_have_text(TEXTS)
    press(page, "Control+a", "F2")
    expect(left).to_have_text("No doubts left")


@chromium_only
def test_a_word_that_is_left_out_passes_on_its_marks_and_nothing_else(blank):
    for heard, left in (
        ("The|- the dog.", "The dog."),
        ("Go on, on|-.", "Go on."),
        ("Yes. Right|-. Go on.", "Yes. Go on."),
        ("Yes. Right|-.", "Yes."),
        ("He said “a|- cat”.", "He said “cat”."),
        ("Yes|-.", ""),
    ):
        assert decided(blank, interview([("A", heard)]), accepts=True).text == left


def test_a_phrase_is_replaced_whole_with_its_marks_in_place(blank):
    for heard, wanted in (
        ("In two|2021 thousand|- and|- one|-, we grew.", "In 2021, we grew."),
        ("She is running|- at|- the|- moment|-.", "She is."),
        ("You as|are well|-.", "You are."),
        ("You too|two_Bye_bye. Bye-bye|-.", "You two. Bye-bye."),
        ("To Cintra|Cintra_and, which is near.", "To Cintra, and which is near."),
        ("I want it|it_now. Go.", "I want it now. Go."),
        ("You know|know_Right!? Go.", "You know? Right! Go."),
        ("Thank|great_thank you.", "Great thank you."),
        ("Five|I_think_they years|-. And|- they|- ought to.", "I think they ought to."),
        ("I|I_think_they think|-. And|- they|- say|- I|- think|- they|- go.", "I think they go."),
        ("It would|would._It. Would, yes.", "It would. It would, yes."),
        ("Thank|Great,_Thank you, I thank you.", "Great, thank you, I thank you."),
        ("Go 'cause|because it is 5%|15%.", "Go because it is 15%."),
        # An earlier release gave each word its own.
        ("We meet|met in|at Perth.", "We met at Perth."),
    ):
        transcript = interview([("A", heard)])
        assert decided(blank, transcript, accepts=True).text == wanted
        assert timed(decided(blank, transcript, accepts=False)) == timed(transcript)


def test_a_dispute_across_two_speakers_is_one_decision_and_a_double_click_makes_one(blank):
    script = [("A", "We go|went there|-."), ("B", "Yes|-."), ("A", "It is|was late|early.")]
    open_transcript(blank, interview(script))
    expect(blank.locator("#doubts")).to_have_text("2 doubts left")
    button(blank, "Next doubt").click()
    double_click(button(blank, "Use “went”"))
    expect(passages(blank)).to_have_text(["We went.", "It is late."])
    expect(button(blank, "Use “was early”")).to_be_visible()
    press(blank, "Control+z")
    blank.wait_for_timeout(500)  # Or it is a part of the same gesture.
    double_click(button(blank, "Keep"))
    expect(blank.locator("#doubts")).to_have_text("1 doubt left")


def test_an_alternative_lapses_when_a_part_of_its_phrase_is_typed_over(blank):
    open_transcript(blank, interview([("A", "In two|2021 thousand|- and|- one|- we grew.")]))
    select(blank, "two")
    blank.keyboard.type("three")
    press(blank, "F8", "F9")
    expect_marked(blank, "doubtful", ["thousand and one"])
    expect(passages(blank)).to_have_text(["In three thousand and one we grew."])


@pytest.mark.parametrize("way", ["accepted", "typed"])
def test_a_corrected_name_is_offered_where_it_was_heard_in_other_ways(blank, way):
    script = [
        ("A", "This is Halbur|Harper Bank. It is|was happier here."),
        ("B", "I like Harbor's staff, and Harper too. Is Har Per| open, or Halbur?"),
    ]
    open_transcript(blank, interview(script))
    press(blank, "F8")
    if way == "typed":
        blank.keyboard.type("Harper")
    press(blank, "F8" if way == "typed" else "F9")
    expect(blank.locator("#doubts")).to_have_text("3 more places like your correction")
    button(blank, "Use “Harper's”").click()
    press(blank, "F9", "F2")
    expect(button(blank, "Use “was”")).to_be_visible()  # The review goes on where it was.
    expect(passages(blank)).to_have_text(
        [
            "This is Harper Bank. It is happier here.",
            "I like Harper's staff, and Harper too. Is Harper open, or Halbur?",
        ]
    )


@chromium_only
def test_a_correction_is_not_offered_for_words_that_only_look_like_names(blank):
    for text in (
        "This is Halbur|Harper Bank. Have a great day.",
        "I|Oh see. Um I mean I guess so.",
        "Checking|So_I_can. It is my checking account.",
        "I am Robert|Rupert from Harper Bank.",
        "We don't|do have it, and you don't| care.",
    ):
        open_transcript(blank, interview([("A", text)]))
        press(blank, "F8", "F9")
        expect(blank.locator("#doubts")).to_have_text(re.compile("doubts? left"))
        expect(blank.locator("#accept")).to_be_hidden()


def test_an_undone_correction_offers_nothing(blank):
    open_transcript(blank, interview([("A", "Ask Jon|John now in|and Rome. Tell Jon in time.")]))
    press(blank, "F8", "F9")
    expect(blank.locator("#doubts")).to_have_text("1 more place like your correction")
    press(blank, "Control+z")
    expect(blank.locator("#doubts")).to_have_text("2 doubts left")


@pytest.fixture(scope="session")
def verified(speech):
    parakeet(), granite()
    folders = (speech.folder / name for name in ("conversations", "spontaneous"))
    paths = [p for folder in folders for p in folder.iterdir() if p.suffix in (".flac", ".wav")]
    with Recognizer() as recognizer:
        return [*recognizer.transcribe_many(paths, verify=True, word_timestamps=True)]


def test_accepting_all_gives_the_other_reading_and_keeping_all_changes_nothing(blank, verified):
    assert sum(doubt.alternative is not None for t in verified for doubt in t.doubts) > 30
    for transcript in verified:
        words = [word for segment in transcript.segments for word in segment.words]
        theirs = (word.text if word.alternative is None else word.alternative for word in words)
        assert letters(decided(blank, transcript, accepts=True).text) == letters("".join(theirs))
        kept = decided(blank, transcript, accepts=False)
        assert (kept.text, timed(kept), kept.doubts) == (transcript.text, timed(transcript), ())
