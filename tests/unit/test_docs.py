"""The manual's links and tables are true."""

import re
import subprocess
import sys
import tomllib

import pytest
from helpers.commands import run
from helpers.manual import PAGES, blocks, page_id
from helpers.needs import ROOT

from asr_runtime import Transcript
from asr_runtime.store.catalogue import CATALOGUE


@pytest.mark.parametrize("text", blocks("json"))
def test_the_json_example_opens(text):
    assert Transcript.from_json(text).text == "Hello there."


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_id)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8", "ignore"), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs


def test_every_flag_in_the_manual_exists():
    others = {"--again", "--no-build-isolation", "--channels", "--rate"}  # Of other programs.
    known = run("transcribe", "--help").stdout
    for command in re.findall(r"^    (\w+) ", run("asr-runtime", "--help").stdout, re.MULTILINE):
        known += run("asr-runtime", command, "--help").stdout
    named = " ".join(page.read_text("utf-8") for page in PAGES)
    flags = re.compile(r"(?<![\w-])--[a-z][\w-]*")
    assert {*flags.findall(named)} - {*flags.findall(known)} == others


def test_the_manual_stays_short():
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= 15_000


def test_the_catalogues_table_has_every_model_and_no_other():
    section = (ROOT / "models/README.md").read_text("utf-8").split("## The catalogue")[1]
    first_cells = re.findall(r"^\| (`.*?) \|", section.split("\n## ")[0], re.MULTILINE)
    assert sorted(re.findall("`(.*?)`", " ".join(first_cells))) == sorted(CATALOGUE)


def test_the_layers_hold():
    code = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_the_architecture_lists_the_layers_that_are_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    enforced = " ".join(settings["tool"]["importlinter"]["contracts"][0]["layers"])
    section = (ROOT / "docs/architecture.md").read_text("utf-8").split("## The layers")[1]
    first_cells = re.findall(r"^\| (`.*?) \|", section.split("\n## ")[0], re.MULTILINE)
    assert re.findall(r"`(\w+)", " ".join(first_cells)) == re.findall(r"\w+", enforced)
