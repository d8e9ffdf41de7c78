"""A Word document: paragraphs with times and speakers, and the doubtful words highlighted."""

from __future__ import annotations

import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.paragraphs import Placed, clock, paragraphs, title
from asr_runtime.transcript.writers.text import label, one_line

if TYPE_CHECKING:
    from docx.text.paragraph import Paragraph

NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
LONGEST_PROPERTY = 255  # Characters.
TIME_COLOUR = "666666"


def to_docx(transcript: Transcript) -> bytes:
    from docx import Document  # With lxml, it is slow to import.
    from docx.oxml.ns import qn

    document, name = Document(), _valid(title(transcript))
    properties = document.core_properties
    properties.title, properties.author, properties.comments = name[:LONGEST_PROPERTY], "", ""
    if language := transcript.language:
        (setting,) = document.styles.element.xpath("w:docDefaults//w:lang")
        setting.set(qn("w:val"), _valid(one_line(language)))  # For the spell checker.
    document.add_heading(name, level=0)
    for words in paragraphs(transcript):
        _fill(document.add_paragraph(), words)
    document.save(file := io.BytesIO())
    return _undated(file)


def _fill(paragraph: Paragraph, words: list[Placed]) -> None:
    from docx.enum.text import WD_COLOR_INDEX
    from docx.oxml import OxmlElement
    from docx.shared import RGBColor

    time = paragraph.add_run(f"[{clock(words[0].word.start)}] ")
    time.font.color.rgb = RGBColor.from_string(TIME_COLOUR)
    if name := label(words[0].speaker):
        paragraph.add_run(_valid(name)).bold = True
    if is_right_to_left := _is_right_to_left("".join(each.word.text for each in words)):
        # python-docx has no name for it.
        paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
    for is_doubtful, pieces in groupby(_pieces(words), itemgetter(0)):
        font = paragraph.add_run(_valid("".join(text for _, text in pieces))).font
        if is_doubtful:
            font.highlight_color = WD_COLOR_INDEX.YELLOW
        if is_right_to_left:
            font.rtl = True


def _pieces(words: list[Placed]) -> Iterator[tuple[bool, str]]:
    """Each with whether it is highlighted. A space is, only between two words that are."""
    was_doubtful = False
    for gap, word, _ in words:
        if gap:
            yield was_doubtful and word.doubtful, gap
        yield (was_doubtful := word.doubtful), word.text


def _is_right_to_left(text: str) -> bool:
    kinds = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next(kinds, "L") != "L"


def _valid(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)


def _undated(file: io.BytesIO) -> bytes:
    """The same transcript gives the same bytes, by which a rerun knows its own output."""
    with zipfile.ZipFile(file) as dated, zipfile.ZipFile(copy := io.BytesIO(), "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return copy.getvalue()
