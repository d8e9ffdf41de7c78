"""Takes the text out of Word, RTF and Markdown, and refuses by name what is not read."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from asr_runtime.errors import AsrError, reason
from asr_runtime.text.files import decode_text

if TYPE_CHECKING:
    from docx.table import Table

ADVICE = "save it as plain text or .docx"
MOST_UNPACKED_BYTES = 200e6
ZIP = b"PK\x03\x04"
BINARY_KINDS = {b"%PDF-": "a PDF", b"\xd0\xcf\x11\xe0": "an old Office file, such as .doc"}
ZIPPED_KINDS = {
    "mimetype": "an OpenDocument or EPUB file",
    "xl/workbook.xml": "an Excel workbook",
    "ppt/presentation.xml": "a PowerPoint file",
    "Index/Document.iwa": "a Pages file",
}
# By how they begin, after any XML declaration.
TEXT_KINDS = {
    r"<!doctype html|<html\b": ("a web page", ADVICE),
    r"<(?:tt:)?tt\b": ("TTML", "convert it to SRT or WebVTT"),
    r"<FinalDraft\b": ("a Final Draft script", ADVICE),
    r"<SAMI\b": ("a SAMI file", "convert it to SRT or WebVTT"),
    r"\[Script Info\]": ("an ASS or SSA file", "convert it to SRT or WebVTT"),
    r"Scenarist_SCC": ("an SCC file", "convert it to SRT or WebVTT"),
    r"\{\d+\}\{\d+\}": ("a MicroDVD file", "convert it to SRT or WebVTT"),
    r'"?(?:start|speaker|time)[\w ]*"?(?:[,;\t]"?[\w ]+"?)*[,;\t]"?(?:text|transcript)\b': (
        "a table",
        "give the transcript as JSON, or as plain text",
    ),
    r"(?<=>)\s*<\w": ("XML", ADVICE),
}
DECLARATION = r"\s*(?:<\?xml[^>]*>\s*?)?\s*?"
MARKDOWN = re.compile(r"^#{1,6} \S|(?<![\w*])(\*\*|__)\w.{0,200}?\1(?!\w)|\]\(\w+:", re.MULTILINE)
INNER_STAR = re.compile(r"(?<=\w)\*+(?=\w)")  # As in "5*3", or a word that is starred out.
BLOCK_MARKS = re.compile(r"^\s*(?:(?:#{1,6}|[-*+>])\s+|[-*_=]{3,}\s*$)+")


def text_of_file(data: bytes, name: str, encoding: str | None) -> str:
    for signature, kind in BINARY_KINDS.items():
        if data.startswith(signature):
            raise AsrError(f"{name} is {kind}, which is not read; {ADVICE}")
    return _from_zip(data, name) if data.startswith(ZIP) else decode_text(data, name, encoding)


def without_markup(text: str) -> str:
    """Of a text that is neither JSON nor subtitles."""
    for pattern, (kind, advice) in TEXT_KINDS.items():
        if re.match(f"{DECLARATION}(?:{pattern})", text[:2000], re.IGNORECASE):
            raise AsrError(f"this is {kind}, which is not read; {advice}")
    if text.lstrip().startswith("{\\rtf"):
        from striprtf.striprtf import rtf_to_text

        try:
            return str(rtf_to_text(text))  # type: ignore[no-untyped-call]
        except (ValueError, LookupError) as error:
            raise AsrError(f"this RTF cannot be read ({reason(error)}); {ADVICE}") from error
    return "\n".join(_plain_lines(text)) if MARKDOWN.search(text) else text


def _plain_lines(markdown: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    parser = MarkdownIt(options_update={"html": False})
    for line in markdown.split("\n"):
        line = INNER_STAR.sub(lambda stars: "\\*" * len(stars[0]), BLOCK_MARKS.sub("", line))
        (inline,) = parser.parseInline(line.removesuffix("\\"))
        yield "".join(t.content for t in inline.children or () if t.type in ("text", "code_inline"))


def _from_zip(data: bytes, name: str) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names, size = archive.namelist(), sum(each.file_size for each in archive.infolist())
        kinds = (kind for part, kind in ZIPPED_KINDS.items() if part in names)
        if not any(each.startswith("word/") for each in names):
            raise AsrError(f"{name} is {next(kinds, 'a ZIP archive')}, which is not read; {ADVICE}")
        if size > MOST_UNPACKED_BYTES:
            raise AsrError(f"{name} unpacks to over 200 MB; save it as plain text")
        return "\n".join(_paragraphs(data))
    except AsrError:
        raise
    except Exception as error:  # Those of zipfile, lxml and python-docx have no common base.
        raise AsrError(f"{name} is a damaged Word file: {reason(error)}") from error


def _paragraphs(data: bytes) -> Iterator[str]:
    from docx import Document
    from docx.table import Table

    for part in Document(io.BytesIO(data)).iter_inner_content():
        if isinstance(part, Table):
            yield from _rows(part)
        elif not (part.style and part.style.name == "Title"):
            # Unlike its `text`, this has the insertions that are tracked as changes.
            runs = part._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]")
            yield "".join(run.text for run in runs)


def _rows(table: Table) -> Iterator[str]:
    """Of the cells with letters, the last has the words and any before it a name."""
    for row in table.rows:
        cells = [*dict.fromkeys(cell.text.strip() for cell in row.cells)]
        *names, words = [cell for cell in cells if any(map(str.isalpha, cell))] or [""]
        yield " ".join([*(f"{name.rstrip(':')}:" for name in names), words])
