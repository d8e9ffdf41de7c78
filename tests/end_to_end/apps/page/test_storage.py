"""Saving, other tabs and earlier releases, in Chromium and Firefox."""

import hashlib
import json
import lzma
from dataclasses import replace

import pytest
from helpers.audio import join, wav
from helpers.browser import (
    STORED_RECORDS,
    alert,
    another_tab,
    button,
    chromium_only,
    click_at,
    download,
    download_bytes,
    drop,
    go_to,
    names,
    open_transcript,
    opened,
    passages,
    select,
    transcript_of,
    until,
    wait_for,
    wait_until_saved,
)
from helpers.interview import INTERVIEW, TEXTS
from helpers.needs import ROOT
from playwright.sync_api import expect

from asr_runtime import Transcript

REFUSALS = {
    "full disk": 'throw new DOMException("", "QuotaExceededError")',
    # It then has no error, as when Firefox ends it for a reload.
    "ended transaction": "this.transaction.abort()",
}
RESTORE = """async ({ version, stores }) => {
  const done = (it) => new Promise((resolve) => (it.onsuccess = () => resolve(it.result)));
  const request = indexedDB.open("asr-runtime", version);
  request.onupgradeneeded = () => {
    for (const [name, { keyPath, records }] of Object.entries(stores)) {
      const store = request.result.createObjectStore(name, { keyPath });
      for (const [key, value] of records) {
        if (value.blob) value.blob = new Blob([bytesOf(value.blob.data)], value.blob);
        store.put(value, keyPath ? undefined : key);
      }
    }
  };
  (await done(request)).close();
}"""
CLOSE_AT_NEXT_USE = """() => {
  const { transaction } = IDBDatabase.prototype;
  IDBDatabase.prototype.transaction = function (...given) {
    IDBDatabase.prototype.transaction = transaction;
    this.close();
    return transaction.apply(this, given);
  };
}"""
HOLD_RECORDINGS = """() => {
  const { put } = IDBObjectStore.prototype;
  IDBObjectStore.prototype.put = function (...given) {
    const keepOpen = () => isHolding && (this.count().onsuccess = keepOpen);
    if (this.name === "recordings") (window.isHolding = true), keepOpen();
    return put.apply(this, given);
  };
}"""


@pytest.fixture
def page(blank):
    open_transcript(blank, INTERVIEW)
    return blank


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


def test_times_that_another_tab_finds_meanwhile_do_not_stop_a_removal(page):
    other, held = another_tab(page), []
    other.route("**/page/align", lambda route: held.append(route))
    click_at(other, 0, len("Hello"))
    with other.expect_request("**/page/align"):
        other.keyboard.type(" and so on")
    expect(passages(page).first).to_contain_text("Hello and so on")
    other.evaluate(
        "() => { BroadcastChannel.prototype.postMessage = () => { window.wrote = true } }"
    )
    held[-1].fulfill(json=[])
    until(other, "window.wrote")
    page.bring_to_front()
    button(page, "Remove").click()
    wait_for(page, "Removed talk.")


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refused_write_is_reported_and_the_edit_is_saved_with_the_next(page, refusal):
    page.evaluate(f"""() => {{
      window.put = IDBObjectStore.prototype.put;
      IDBObjectStore.prototype.put = function () {{ {REFUSALS[refusal]} }};
    }}""")
    select(page, "Hello")
    page.keyboard.type("H")
    expect(page.get_by_role("alert")).to_contain_text("could not save it")
    assert ("remove older" in alert(page).inner_text()) == (refusal == "full disk")
    expect(page.locator("#saved")).to_have_text("Not saved")
    page.evaluate("() => { IDBObjectStore.prototype.put = put }")
    page.keyboard.type("i")
    expect(alert(page)).to_be_empty()
    expect(passages(another_tab(page)).first).to_contain_text("Hi Anna")


def test_what_storage_version_1_holds_opens_whole(browser, server):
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
            expect(button(page, "Add the recording")).to_be_visible()
            go_to(page)


def test_what_storage_version_2_holds_opens_whole(browser, server):
    stored = json.loads(
        lzma.decompress((ROOT / "tests/released/page-storage-2.json.xz").read_bytes())
    )
    with opened(browser, server, "/health") as page:
        page.evaluate(RESTORE, stored)
        page.goto(server.url)
        expect(names(page)).to_have_text(["Dictation", "talk"])
        for name, old in stored["downloads"].items():
            page.get_by_role("link", name=name).click()
            expect(button(page, "Play")).to_be_visible()
            assert transcript_of(page) == Transcript.from_json(json.dumps(old["transcript"]))
            recording = download_bytes(page, "Recording")[1]
            assert hashlib.sha256(recording).hexdigest() == old["recording"]
            go_to(page)


def test_a_database_that_the_browser_has_closed_is_opened_again(page):
    wait_until_saved(page)
    page.evaluate(CLOSE_AT_NEXT_USE)
    select(page, "Hello")
    page.keyboard.type("Hi")
    expect(passages(another_tab(page)).first).to_contain_text("Hi Anna")
    expect(alert(page)).to_be_empty()


@chromium_only
@pytest.mark.parametrize("can_write", [True, False])
def test_text_that_is_edited_after_the_sites_data_was_cleared_is_stored_anew(
    page, server, can_write
):
    """Only Chromium's debugging protocol can clear it."""
    wait_until_saved(page)
    wanted = {"origin": server.url, "storageTypes": "indexeddb"}
    page.context.new_cdp_session(page).send("Storage.clearDataForOrigin", wanted)
    if not can_write:
        page.evaluate("() => { indexedDB.open = () => { throw Error('not yet') } }")
    select(page, "Hello")
    page.keyboard.type("Hi")
    wait_until_saved(page)
    expect(page.locator("#saved")).to_have_text("Saved" if can_write else "Not saved")
    page.reload()
    expect(passages(page)).to_have_text([TEXTS[0].replace("Hello", "Hi"), *TEXTS[1:]])


def test_a_recording_that_was_refused_is_stored_once_there_is_room(page):
    page.evaluate(f"""() => {{
      const {{ put }} = IDBObjectStore.prototype;
      window.isFull = true;
      IDBObjectStore.prototype.put = function (...given) {{
        if (isFull && this.name === "recordings") {REFUSALS["full disk"]};
        return put.apply(this, given);
      }};
    }}""")
    drop(page, ("again.json", INTERVIEW.to("json").encode()), tape := wav(join(20)))
    expect(alert(page)).to_contain_text("could not save the recording")
    page.evaluate("isFull = false")
    expect(alert(page)).to_be_empty()
    page.reload()
    expect(button(page, "Play")).to_be_visible()
    assert download_bytes(page, "Recording") == tape


def test_it_is_not_saved_until_its_recording_is(page):
    page.evaluate(HOLD_RECORDINGS)
    drop(page, ("again.json", INTERVIEW.to("json").encode()), tape := wav(join(20)))
    until(page, "window.isHolding")
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert page.locator("#saved").get_attribute("aria-busy") == "true"
    page.evaluate("isHolding = false")
    wait_until_saved(page)
    page.reload()
    expect(button(page, "Play")).to_be_visible()
    assert download_bytes(page, "Recording") == tape


def test_a_name_is_saved_as_it_is_typed_and_names_every_download(page):
    page.get_by_label("Name of the transcript").select_text()
    page.keyboard.type("Interview with Dr.Lee")
    page.reload()
    expect(page.get_by_label("Name of the transcript")).to_have_value("Interview with Dr.Lee")
    name, html = download(page, "html")
    assert name == "Interview with Dr.Lee.html"
    assert ("<title>Interview with Dr.Lee</title>" in html, "./tape%201.wav" in html) == (
        True,
        True,
    )
