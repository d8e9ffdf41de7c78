"""A document to quote from: paragraphs, each with its time and speaker."""

import re

from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.writers.text import Paragraphs, label

# What is markup in the middle of a line. No text of a user's ever begins one.
MARKUP = re.compile(r"[\\`*_\[\]<~]|&(?=#?\w+;)")
ENTITIES = {"<": "&lt;", "&": "&amp;", "~": "&#126;"}  # Not all readers let a backslash hide these.


def to_md(transcript: Transcript) -> str:
    paragraphs = Paragraphs(_heading, _escaped)
    return "".join(map(paragraphs.add, transcript.segments)) + paragraphs.finish()


def _heading(segment: Segment) -> str:
    minutes, seconds = divmod(int(segment.start), 60)
    name = _escaped(label(segment.speaker).strip())
    return f"[{minutes // 60:02}:{minutes % 60:02}:{seconds:02}] " + (name and f"**{name}** ")


def _escaped(text: str) -> str:
    return MARKUP.sub(lambda match: ENTITIES.get(match[0], f"\\{match[0]}"), text)
