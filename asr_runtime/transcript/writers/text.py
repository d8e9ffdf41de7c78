"""Keeps a user's text on its line."""

import re

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def one_line(text: str) -> str:
    return CONTROLS.sub(" ", text)


def label(speaker: str | None) -> str:
    """What goes before a speaker's words."""
    return "" if speaker is None else f"{one_line(speaker)}: "
