"""The pages of the manual, and their examples."""

import re

import pytest

from helpers.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        )
    ]


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def commands(page):
    """Without those that a comment, on their line or above their block, says need a machine."""
    found = re.findall(r"```sh\n(?!# needs )(.*?)```", page.read_text("utf-8"), re.DOTALL)
    lines = (line.partition("#") for block in found for line in block.splitlines())
    return [command.strip() for command, _, remark in lines if not remark.startswith(" needs ")]
