"""A document to quote from: paragraphs, each with its time and speaker."""

import re

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.paragraphs import Placed, clock, paragraphs
from asr_runtime.transcript.writers.text import label

# What is markup anywhere, and then what is markup where it begins a line.
MARKUP = re.compile(r"[\\`*_\[\]<~]|&(?=#?\w+;)")
OPENING_MARKUP = re.compile(r"(?<=\n)(\d*)([-+=#>|:.)])")
ENTITIES = {"<": "&lt;", "&": "&amp;", "~": "&#126;"}  # Not all readers let a backslash hide these.
HARD_BREAK = "  \n"


def to_md(transcript: Transcript) -> str:
    return "\n".join(map(_paragraph, paragraphs(transcript)))


def _paragraph(words: list[Placed]) -> str:
    name = _escaped(label(words[0].speaker).strip())
    text = _escaped("".join(each.gap + each.word.text for each in words))
    text = OPENING_MARKUP.sub(r"\1\\\2", text).replace("\n", HARD_BREAK)
    return f"[{clock(words[0].word.start)}] " + (name and f"**{name}** ") + f"{text}\n"


def _escaped(text: str) -> str:
    return MARKUP.sub(lambda match: ENTITIES.get(match[0], f"\\{match[0]}"), text)
