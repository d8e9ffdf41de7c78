"""Reads the times and names with which meeting tools and YouTube lay out a text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from asr_runtime.pipeline.aligning.screenplays import Line, characters_in, speeches
from asr_runtime.text.scripts import word_set

TIME = r"\d{1,3}(?::\d\d){1,3}(?:[.,]\d{1,3})?(?: ?[AP]M\b)?"
SPAN = rf"{TIME}(?:(?: ?(?:[-\u2013\u2014]|-->) ?|\s+){TIME})?"
BRACKETED = rf"\[{SPAN}\]|\({SPAN}\)"
BRACKETED_TIME = re.compile(rf"{BRACKETED}|#{TIME}-?\d?#")
BARE_TIME = re.compile(rf"{SPAN}(?:\s*[-\u2013\u2014|]\s|\s+|$)")
NAME = r"[^\W\d_][\w'\u2019.-]*(?:,? (?:\(?[\w'\u2019.-]+\)?)){0,4}"
# As in "Ann Lee  0:01", "[Ann Lee] 10:01:02" and "Ann Lee (00:01):", perhaps with words after it.
HEADING = re.compile(
    rf"\[?(?P<name>{NAME})(?P<gap>\]?\s*[-\u2013|\u2022\u00b7]?\s*)"
    rf"(?P<time>{BRACKETED}|(?<=\s)(?>{SPAN}))(?:(?::\s*|(?=[^\W\d]))(?P<words>.*)|\s*)"
)
NUMBERED_SPEAKER = re.compile(r"^\[(speaker[ _]?\w{1,3})\]:?", re.IGNORECASE)
NEW_VOICE = re.compile(r"^(?:>>|&gt;&gt;)\s*")  # As captions mark one.
# YouTube says each time again, for screen readers.
TIME_IN_WORDS = re.compile(r"(?:\d+ (?:hour|minute|second)s?(?:, )?)+")
LYRICS_TAG = re.compile(r"\[(?:ar|ti|al|au|by|re|ve|length|offset):[^]]*\]")
PARTICLES = word_set("de der den van von da di del la le al bin")
FEWEST = 2  # Lines in a layout. One alone may be a chance.
LONGEST_HEADING = 200  # Characters before any words.


class Heading(NamedTuple):
    name: str
    words: str = ""
    is_sure: bool = True  # Unlike "John 3:16".


def laid_out(text: str) -> tuple[list[Line], list[str]]:
    """Its lines without their times, and the directions that were left out."""
    lines = [line.expandtabs().rstrip() for line in text.split("\n")]
    if characters := characters_in(lines):
        return speeches(lines, characters)
    lines = [line.strip() for line in lines if not LYRICS_TAG.fullmatch(line.strip())]
    headings = _headings(lines) or _split_headings(lines)
    has_bare_times = _has_bare_times(lines)
    has_brackets = sum(len(BRACKETED_TIME.findall(line)) for line in lines) >= FEWEST
    found, speaker = list[Line](), None
    for at, line in enumerate(lines):
        if heading := headings.get(at):
            speaker, line = heading.name, heading.words
            found.append(Line(""))
        follows_time = at > 0 and BARE_TIME.fullmatch(lines[at - 1])
        rest = "" if follows_time and TIME_IN_WORDS.fullmatch(line) else line
        if has_brackets or BRACKETED_TIME.match(rest):
            rest = BRACKETED_TIME.sub("", rest).strip()
        if (time := BARE_TIME.match(rest)) and (has_bare_times or time[0] == rest):
            rest = rest[time.end() :]
        if rest or not lines[at]:  # A line that held only a time goes, so that the words run on.
            found.append(Line(NUMBERED_SPEAKER.sub(r"\1:", NEW_VOICE.sub("", rest)), speaker))
    return found, []


def _headings(lines: Sequence[str]) -> dict[int, Heading]:
    found = {at: heading for at, line in enumerate(lines) if (heading := _heading(line))}
    recur = len({each.name for each in found.values()}) < len(found)
    is_sure = any(each.is_sure for each in found.values())
    opens = next((at for at, line in enumerate(lines) if line), 0) in found
    return found if recur or (is_sure and (opens or len(found) >= FEWEST)) else {}


def _heading(line: str) -> Heading | None:
    if not re.search(r"\d:\d\d", line[:LONGEST_HEADING]) or not (match := HEADING.fullmatch(line)):
        return None
    is_apart = match["gap"] != " "
    if not (_is_name(match["name"]) or (is_apart and not match["words"])):
        return None
    is_sure = is_apart or match["time"].startswith(("0", "[", "("))
    return Heading(match["name"], match["words"] or "", is_sure)


def _split_headings(lines: Sequence[str]) -> dict[int, Heading]:
    """Where every time has a name after it, or on the line above or below."""
    times = {at: time for at, line in enumerate(lines) if (time := BARE_TIME.match(line))}
    for step in (0, -1, 1):
        found = dict(_names_beside(lines, times, step))
        if len(found) == len(times) >= FEWEST:
            return found
    return {}


def _names_beside(
    lines: Sequence[str], times: dict[int, re.Match[str]], step: int
) -> Iterator[tuple[int, Heading]]:
    for at, time in times.items():
        following = max(at, at + step) + 1
        if at + step < 0 or following >= len(lines) or following in times or not lines[following]:
            return
        name = lines[at + step] if step else lines[at][time.end() :]
        is_alone = not step or time[0] == lines[at]
        if is_alone and re.fullmatch(NAME, name) and _is_name(name) and not name.endswith("."):
            yield at + step, Heading(name)


def _is_name(text: str) -> bool:
    return all(not word[0].islower() or word in PARTICLES for word in text.split())


def _has_bare_times(lines: Sequence[str]) -> bool:
    """Unlike a sentence that was wrapped just before a time of day."""
    written = [line for line in lines if line]
    rests = [line[time.end() :] for line in written if (time := BARE_TIME.match(line))]
    are_inner = any(rest[:1].islower() for rest in rests) and len(rests) < len(written)
    return len(rests) >= FEWEST and (not are_inner or bool(BARE_TIME.match(written[0])))
