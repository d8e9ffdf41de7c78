"""The manual's examples run, and its links and tables are true."""

import re
import shutil
import sys
from contextlib import ExitStack

import pytest
from serving import Server
from support import ROOT, SAMPLE, SAMPLE_WORDS, join, say, words
from test_microphone import FakePortAudio

from asr_runtime import Transcript
from asr_runtime.store.catalogue import CATALOGUE

USUAL_ADDRESS = "127.0.0.1:8000"
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        )
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_examples_run(code, base, sample, tmp_path, monkeypatch, capsys):
    class Speaking(FakePortAudio):
        def InputStream(self, **settings):
            stream = super().InputStream(**settings)
            self.deliver(join(sample, 1, say("That is all, goodbye."), 1))
            return stream

    monkeypatch.setitem(sys.modules, "sounddevice", Speaking())
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "talk.flac")
    with ExitStack() as stack:
        if USUAL_ADDRESS in code:
            server = stack.enter_context(Server(tmp_path))
            code = code.replace(USUAL_ADDRESS, f"127.0.0.1:{server.port}")
        exec(code, {})
    assert SAMPLE_WORDS in words(capsys.readouterr().out)


@pytest.mark.parametrize("text", blocks("json"))
def test_the_json_example_opens(text):
    assert Transcript.from_json(text).text == "Hello there."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_catalogue_is_documented():
    text = (ROOT / "models/README.md").read_text("utf-8")
    assert [
        name for name in CATALOGUE if f"{name.removeprefix('moonshine-tiny')}`" not in text
    ] == []
