"""Documents in the programs that people open them with."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers.audio import SAMPLE
from helpers.browser import PROGRAMS, launched
from helpers.documents import TALK
from helpers.needs import needed
from playwright.sync_api import expect


def opened_in_libreoffice(path, format, *flags):
    needed(shutil.which("soffice"), "LibreOffice is not installed")
    profile, folder = (path.parent / "profile").as_uri(), path.parent / "opened"
    command = ["soffice", f"-env:UserInstallation={profile}", "--headless", *flags]
    subprocess.run([*command, "--convert-to", format, "--outdir", folder, path], check=True)
    return next(folder.iterdir()).read_text("utf-8-sig")


def test_libreoffice_reads_the_transcripts_text(tmp_path):
    TALK.save(tmp_path / "a.docx")
    title, text = opened_in_libreoffice(tmp_path / "a.docx", "txt:Text (encoded):UTF8").split(
        "\n", 1
    )
    assert title == "my <call> #1"
    assert re.findall(r"\[(.*?)\] ", text) == ["00:00:00", "00:00:03", "01:02:03"]
    assert re.sub(r"\[.*?\] ", "", text) == TALK.to("txt").replace("\n\n", "\n")


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_page_plays_its_recording_from_a_word(name, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "a #1.flac")
    replace(TALK, source="a #1.flac").save(tmp_path / "beside.html")
    replace(TALK, source="gone.flac").save(tmp_path / "alone.html")
    with launched(name) as browser:
        page = browser.new_page()
        for file in ("beside.html", "alone.html"):
            page.goto((tmp_path / file).as_uri())
            if file == "alone.html":
                expect(page.locator("label")).to_be_visible()
                page.set_input_files("input", SAMPLE)
            page.wait_for_function("document.querySelector('audio').duration > 1")
            expect(page.locator("label")).to_be_hidden()
            page.eval_on_selector("audio", "audio => (audio.onplay = () => audio.pause())")
            page.click("mark")
            expect(page.locator(".playing")).to_have_text("<i>dich</i>,")
