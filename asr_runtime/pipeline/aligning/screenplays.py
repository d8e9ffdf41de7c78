"""Reads a screenplay, in which a name in capitals stands above each speech."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from asr_runtime.text.scripts import is_note

CHARACTER = re.compile(r"(?P<name>(?:Ma?c)?[^a-z():!?]{2,30}?)(?<![.,])(?:\s*\([^)]*\))*")
DIRECTION = re.compile(
    r"(?:\d+\s+)?(?:INT|EXT|I/E)[./ ].*|[A-Z ]+(?:TO|IN|OUT):|FADE OUT\.|THE END\.?"
)


class Line(NamedTuple):
    text: str  # Empty between paragraphs.
    speaker: str | None = None


def characters_in(lines: Sequence[str]) -> dict[int, str]:
    """Their names, by line. Unlike headings, they take turns or are indented."""
    found: dict[int, str] = {}
    for at, (before, line, after) in enumerate(zip(["", *lines], lines, lines[1:], strict=False)):
        match = CHARACTER.fullmatch(line.strip())
        is_set_apart = not before.strip() or _indent(line) > _indent(before)
        is_other = DIRECTION.fullmatch(line.strip()) or is_note(line) or at - 1 in found
        if (
            match
            and match["name"].removeprefix("Mc").removeprefix("Mac").isupper()
            and is_set_apart
            and after
            and not is_other
        ):
            found[at] = match["name"].strip()
    is_indented = all(_indent(lines[at]) > _indent(lines[at + 1]) for at in found)
    take_turns = 1 < len({*found.values()}) < len(found)
    return found if len(found) > 1 and (is_indented or take_turns) else {}


def speeches(lines: Sequence[str], characters: dict[int, str]) -> tuple[list[Line], list[str]]:
    """And the directions: scene headings, and what lies to the left of all speech."""
    margin = min(_indent(lines[at + 1]) for at in characters)
    spoken, directions, speaker, is_speech = list[Line](), list[str](), None, False
    for at, line in enumerate(lines):
        text = line.strip()
        if at in characters or not text:
            speaker, is_speech = characters.get(at, speaker), at in characters
            spoken.append(Line(""))
        elif not is_speech and (DIRECTION.fullmatch(text) or _indent(line) < margin):
            directions.append(text)
        elif not (is_note(text) and text.startswith("(")):  # Such as "(quietly)".
            spoken.append(Line(text, speaker))
    return spoken, directions


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
