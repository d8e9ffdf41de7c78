"""docx, html and csv, line breaks in every format, and `Transcript.save`."""

import csv
import io
import re
import time
from dataclasses import replace
from pathlib import Path

import docx
import pytest
import srt
import webvtt
from helpers.commands import assert_one_line, run
from helpers.documents import TALK
from helpers.fake import SENTENCES
from helpers.reruns import record, rerun
from lxml import html
from markdown_it import MarkdownIt

from asr_runtime import AsrError, Segment, Transcript, Word
from asr_runtime.transcript.writers import FORMATS


def said(*texts):
    return Transcript(segments=[Segment(start=n, end=n + 1, text=t) for n, t in enumerate(texts)])


def test_a_word_document_has_a_title_times_speakers_and_highlights(tmp_path):
    TALK.save(tmp_path / "a.DOCX")
    heading, first, second, third = docx.Document(tmp_path / "a.DOCX").paragraphs
    assert (heading.style.name, heading.text) == ("Title", "my <call> #1")
    assert first.text == "[00:00:00] Zoë & <b>: Grüß <i>dich</i>, R&D.\n=1+1"
    assert [run.text for run in first.runs if run.bold] == ["Zoë & <b>: "]
    assert [run.text for run in first.runs if run.font.highlight_color] == ["<i>dich</i>,"]
    assert [run.text for run in second.runs if run.font.highlight_color] == ["All of it."]
    assert [bool(each.runs[-1].font.rtl) for each in (second, third)] == [False, True]


def test_a_word_document_takes_any_text_and_does_not_depend_on_the_clock(tmp_path, monkeypatch):
    odd = "a\x00b\ud800c\uffff" * 100
    segment = Segment(start=0, end=1, text=odd, speaker=odd)
    transcript = Transcript(segments=[segment], language=odd, source=odd)
    transcript.save(tmp_path / "a.docx")
    monkeypatch.setattr(time, "time", lambda: 2e9)
    transcript.save(tmp_path / "b.docx")
    assert (tmp_path / "a.docx").read_bytes() == (tmp_path / "b.docx").read_bytes()


def test_the_page_holds_text_as_text():
    page = html.fromstring(TALK.to("html"))
    assert page.findtext(".//title") == "my <call> #1"
    assert page.find(".//p").text_content() == "00:00:00 Zoë & <b>: Grüß <i>dich</i>, R&D.\n=1+1"
    assert page.find(".//mark").attrib == {"data-start": "1.000", "title": 'Or: "dick"'}
    assert page.find(".//audio").get("src") == "./my%20%3Ccall%3E%20%231.wav"


@pytest.mark.parametrize("source", ["//example.com/a.wav", "https://example.com/a", '"><script>'])
def test_the_page_only_plays_a_relative_path(source):
    page = html.fromstring(replace(TALK, source=source).to("html"))
    assert re.fullmatch(r"\./[\w%./]+", page.find(".//audio").get("src"))
    assert len(page.findall(".//script")) == 1


def test_csv_is_marked_as_utf_8_only_in_a_file(tmp_path):
    TALK.save(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == b"\xef\xbb\xbf" + TALK.to("csv").encode()
    assert [*csv.reader(io.StringIO(TALK.to("csv")))][:2] == [
        ["start", "end", "speaker", "text"],
        ["500", "2500", "Zoë & <b>", "Grüß <i>dich</i>, R&D. =1+1"],
    ]


def test_csv_protects_what_a_spreadsheet_would_run_or_convert():
    changed = ["=1+1", "@a", "-b", "007", "1/2", "March 5", "3 pm", "1e5", "TRUE", "50%", "1" * 16]
    kept = ["21", "Maybe 5", "May.", '"Yes," he said.', "True."]
    _, *rows = csv.reader(io.StringIO(said(*changed, *kept).to("csv")))
    assert [row[2] for row in rows] == [*(f"'{text}" for text in changed), *kept]


BROKEN = {
    "in the text": said("Dear Ann,\n\nthank you.\nYours"),
    "between segments": said("Dear Ann,", "\n\n", "thank you.\n", "Yours\n\n"),
    "after words": Transcript(
        segments=[
            Segment(
                start=0,
                end=3,
                text="Dear Ann,\n\nthank you.\nYours",
                words=[
                    Word(start=at, end=at + 1, text=text)
                    for at, text in enumerate(["Dear Ann,\n\n", "thank you.\n", "Yours"])
                ],
            )
        ]
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_breaks_in_the_text_reach_documents_and_spoil_nothing_else(name, tmp_path):
    letter, expected = BROKEN[name], ["Dear Ann,", "thank you.\nYours"]
    assert letter.to("txt") == "\n\n".join(expected) + "\n"
    letter.save(tmp_path / "a.docx")
    assert [p.text[11:] for p in docx.Document(tmp_path / "a.docx").paragraphs[1:]] == expected
    for page in (letter.to("html"), MarkdownIt().render(letter.to("md"))):
        found = html.fromstring(page).findall(".//p")
        assert [each.text_content().split(" ", 1)[1] for each in found] == expected
        assert [len(each.findall("br")) for each in found] == [0, 1]
    words = letter.text.split()
    assert " ".join(cue.content for cue in srt.parse(letter.to("srt"))).split() == words
    assert " ".join(cue.text for cue in webvtt.from_string(letter.to("vtt"))).split() == words
    for format, mark in (("tsv", "\t"), ("csv", ",")):
        rows = [next(csv.reader([line], delimiter=mark)) for line in letter.to(format).splitlines()]
        assert " ".join(row[2] for row in rows[1:]).split() == words


@pytest.mark.parametrize("line", ["# b", "> b", "- b", "+ b", "1. b", "1) b", "===", "---", "```"])
def test_a_line_that_a_user_begins_stays_text_in_markdown(line):
    page = html.fromstring(MarkdownIt().render(said(f"a\n{line}").to("md")))
    assert (page.tag, page.text_content()) == ("p", f"[00:00:00] a\n{line}")


def test_save_knows_every_format_and_explains(tmp_path):
    for format in FORMATS.keys() - {"docx", "csv"}:
        TALK.save(str(path := tmp_path / f"a.{format}"), max_lines=1)
        assert path.read_bytes().decode() == TALK.to(format, max_lines=1)
    with pytest.raises(AsrError, match=r"gives no format.*\.docx"):
        TALK.save(tmp_path / "a.pdf")
    with pytest.raises(AsrError, match="save"):
        TALK.to("docx")
    with pytest.raises(AsrError, match="no speakers"):
        said("Hello.").save(tmp_path / "a.rttm")
    assert (tmp_path / "a.rttm").read_text().startswith("SPEAKER my_<call>_#1 ")


def test_documents_from_the_commands_find_their_recording(fake, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    record("a.wav", SENTENCES[0])
    for flags in ([], [], ["--beam-size", 2]):
        assert rerun("a.wav", "-f", "docx,html,csv,json", "-o", "out", *flags) == 0
    assert "1 skipped" in capsys.readouterr().err
    assert len([*Path("out").glob("a.*")]) == 4
    assert docx.Document("out/a.docx").paragraphs[1].text == f"[00:00:00] {SENTENCES[0]}"
    assert 'src="./../a.wav"' in Path("out/a.html").read_text("utf-8")

    run("asr-runtime", "convert", "out/a.json", "-f", "html,docx", "-o", "far/away")
    assert 'src="./../../a.wav"' in Path("far/away/a.html").read_text("utf-8")
    assert Path("far/away/a.docx").read_bytes() == Path("out/a.docx").read_bytes()
    assert run("asr-runtime", "convert", "out/a.json", "-f", "csv").stdout[:6] == "\ufeffstart"
    assert_one_line(run("asr-runtime", "convert", "out/a.json", "-f", "docx"), 2, "-O NAME.docx")


@pytest.mark.parametrize(
    ("language", "text", "setting", "font"),
    [
        ("ar", "مرحبا بكم", 'w:bidi="ar"', None),
        (None, "שלום לכולם", 'w:bidi="he"', None),
        ("zh", "我们说话", 'w:eastAsia="zh-CN"', "SimSun"),
        ("zh", "我們說話", 'w:eastAsia="zh-TW"', "PMingLiU"),
        ("ja", "会議です", 'w:eastAsia="ja-JP"', "MS Mincho"),
    ],
)
def test_other_scripts_get_their_direction_language_and_font(
    tmp_path, language, text, setting, font
):
    own = Segment(start=0, end=1, text=text, speaker="Alexander", language=language)
    english = Segment(start=1, end=2, text="Hello.", speaker="علي", language="en")
    transcript = Transcript(segments=[own, english], language="en")
    directions = re.findall('<p dir="(.*?)"', transcript.to("html"))
    assert directions == ["ltr" if font else "rtl", "ltr"]
    transcript.save(tmp_path / "a.docx")
    run = docx.Document(tmp_path / "a.docx").paragraphs[1].runs[-1]
    assert (run.text, setting in run._r.xml) == (text, True)
    assert not font or f'w:eastAsia="{font}"' in run._r.xml
