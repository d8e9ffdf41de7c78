"""Keeps a user's text on its line."""

import re

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def for_xml(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)


def one_line(text: str) -> str:
    return CONTROLS.sub(" ", text)


def label(speaker: str | None) -> str:
    """What goes before a speaker's words."""
    return "" if speaker is None else f"{one_line(speaker)}: "
