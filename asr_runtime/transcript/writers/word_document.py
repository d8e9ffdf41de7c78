"""A Word document: paragraphs with times and speakers, and the doubtful words highlighted."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from asr_runtime.text.phrases import east_asian_tag
from asr_runtime.text.scripts import is_right_to_left
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.paragraphs import Placed, clock, paragraphs
from asr_runtime.transcript.writers.text import for_xml, label, one_line

if TYPE_CHECKING:
    from docx.text.paragraph import Paragraph

HEBREW = re.compile("[\u05d0-\u05ea]")
RIGHT_TO_LEFT = ("ar", "fa", "he", "ps", "sd", "ur", "yi")
FONTS = {"zh-CN": "SimSun", "zh-TW": "PMingLiU", "ja-JP": "MS Mincho", "ko-KR": "Malgun Gothic"}
LONGEST_PROPERTY = 255  # Characters.
TIME_COLOUR = "666666"


def to_docx(transcript: Transcript, title: str) -> bytes:
    from docx import Document  # With lxml, it is slow to import.

    document, name = Document(), for_xml(title)
    properties = document.core_properties
    properties.title, properties.author, properties.comments = name[:LONGEST_PROPERTY], "", ""
    if settings := _language_settings(transcript.language, transcript.text, transcript.text):
        (usual,) = document.styles.element.xpath("w:docDefaults//w:lang")
        usual.attrib.update(_qualified(settings))  # For the spell checker, and for what is typed.
        # The template's theme would otherwise give all East Asian text a Japanese font.
        for theme in document.settings.element.xpath("w:themeFontLang"):
            theme.attrib.update(_qualified(settings))
    document.add_heading(name, level=0)
    for words in paragraphs(transcript):
        _fill(document.add_paragraph(), words, transcript.language)
    document.save(file := io.BytesIO())
    return _undated(file)


def _fill(paragraph: Paragraph, words: list[Placed], usual_language: str | None) -> None:
    from docx.enum.text import WD_COLOR_INDEX
    from docx.oxml import OxmlElement
    from docx.shared import RGBColor

    time = paragraph.add_run(f"[{clock(words[0].word.start)}] ")
    time.font.color.rgb = RGBColor.from_string(TIME_COLOUR)
    if name := label(words[0].speaker):
        paragraph.add_run(for_xml(name)).bold = True
    whole = "".join(each.word.text for each in words)
    if runs_leftwards := is_right_to_left(whole):
        # python-docx has no name for it.
        paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
    for (is_doubtful, language), pieces in groupby(_pieces(words), itemgetter(0)):
        run = paragraph.add_run(text := for_xml("".join(text for _, text in pieces)))
        if is_doubtful:
            run.font.highlight_color = WD_COLOR_INDEX.YELLOW
        if runs_leftwards:
            run.font.rtl = True
        if settings := _language_settings(language or usual_language, text, whole):
            run._r.get_or_add_rPr().append(OxmlElement("w:lang", _qualified(settings)))
        if font := FONTS.get(settings.get("eastAsia", "")):
            run._r.get_or_add_rPr().get_or_add_rFonts().attrib.update(
                _qualified({"eastAsia": font})
            )


def _language_settings(language: str | None, text: str, paragraph: str) -> dict[str, str]:
    """Word has one language for right-to-left scripts, one for East Asian, and one for the rest."""
    language = for_xml(one_line(language or ""))
    if tag := east_asian_tag(paragraph, language) if east_asian_tag(text, language) else None:
        return {"eastAsia": tag}
    if is_right_to_left(text):
        by_script = "he" if HEBREW.search(text) else "ar"
        return {"bidi": language if language in RIGHT_TO_LEFT else by_script}
    return {"val": language} if language else {}


def _qualified(attributes: dict[str, str]) -> dict[str, str]:
    from docx.oxml.ns import qn

    return {qn(f"w:{name}"): value for name, value in attributes.items()}


def _pieces(words: list[Placed]) -> Iterator[tuple[tuple[bool, str | None], str]]:
    """Each with its highlight and its language. A space has a highlight only between two others."""
    was_doubtful = False
    for gap, word, _, language in words:
        if gap:
            yield (was_doubtful and word.doubtful, language), gap
        yield ((was_doubtful := word.doubtful), language), word.text


def _undated(file: io.BytesIO) -> bytes:
    """The same transcript gives the same bytes, by which a rerun knows its own output."""
    with zipfile.ZipFile(file) as dated, zipfile.ZipFile(copy := io.BytesIO(), "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return copy.getvalue()
