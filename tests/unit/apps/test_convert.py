"""Transcripts with speakers: their formats, their names, and `asr-runtime convert`."""

import html
import json
import re

import pytest
from helpers.commands import assert_one_line, run
from helpers.needs import ROOT
from markdown_it import MarkdownIt

from asr_runtime import AsrError, Segment, Transcript, Turn

CALL = Transcript(
    segments=[
        Segment(start=1, end=2, text="Um, hello.", speaker="A", language="en"),
        Segment(start=2, end=3, text="Who is it?", speaker="A", language="en"),
        Segment(start=3723.5, end=3725, text="Room twenty one.", speaker="B", language="en"),
    ],
    turns=[Turn(1, 3, "A"), Turn(3723.5, 3725, "B")],
    duration=3726,
)


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "my call.json").write_text(CALL.to("json"))
    return tmp_path / "my call.json"


def test_markdown_has_a_time_and_a_speaker_for_each_paragraph():
    assert CALL.to("md") == (
        "[00:00:01] **A:** Um, hello. Who is it?\n\n[01:02:03] **B:** Room twenty one.\n"
    )
    plain = Transcript(segments=[Segment(start=61, end=62, text="Hello.")])
    assert plain.to("md") == "[00:01:01] Hello.\n"
    with pytest.raises(AsrError, match="no speakers"):
        plain.to("rttm")


@pytest.mark.parametrize(
    "text", ["<b>x</b>", "*a* _b_ `c` ~~d~~", "[a](b) ![c](d)", "&amp; \\", "**"]
)
def test_names_and_words_stay_text_in_markdown_and_rttm(text):
    transcript = Transcript(segments=[Segment(start=0, end=1, text=text, speaker=text)])
    page = MarkdownIt().enable("strikethrough").render(transcript.to("md"))
    assert re.findall("<(.*?)>", page) == ["p", "strong", "/strong", "/p"]
    shown = " ".join(text.split())
    assert html.unescape(re.sub("<.*?>", "", page)) == f"[00:00:00] {shown}: {shown}\n"
    (line,) = transcript.to("rttm").splitlines()
    assert len(line.split()) == 10


def test_renaming_makes_a_new_transcript_and_can_swap_or_merge():
    swapped = CALL.renamed({"A": "B", "B": "A"})
    assert [part.speaker for part in (*swapped.segments, *swapped.turns)] == [*"BBABA"]
    assert {turn.speaker for turn in CALL.renamed({"B": "A"}).turns} == {"A"}
    assert CALL.segments[0].speaker == "A"
    with pytest.raises(AsrError, match="no speaker 'C'; it has 'A', 'B'"):
        CALL.renamed({"C": "Cy"})


def test_convert_renames_and_cleans(stored):
    flags = ["--rename", "A=Zoë K=1", "--no-fillers", "--numerals"]
    done = run("asr-runtime", "convert", stored, *flags)
    assert done.stdout == "Zoë K=1: Hello. Who is it?\n\nB: Room 21.\n"
    assert run("asr-runtime", "convert", stored, "-f", "rttm").stdout.splitlines() == [
        "SPEAKER my_call 1 1.000 2.000 <NA> <NA> A <NA> <NA>",
        "SPEAKER my_call 1 3723.500 1.500 <NA> <NA> B <NA> <NA>",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_corrections_reach_the_subtitles(tmp_path, encoding):
    fields = json.loads((ROOT / "tests/released/transcript-2.json").read_text("utf-8"))
    fields["segments"][0] |= {"text": "Zoë spoke.", "speaker": "Abbie"}
    (tmp_path / "a.json").write_text(json.dumps(fields, ensure_ascii=False), encoding)
    run("asr-runtime", "convert", tmp_path / "a.json", "-f", "srt,rttm", "-o", tmp_path)
    assert "Abbie: Zoë spoke." in (tmp_path / "a.srt").read_text("utf-8")
    assert " Abbie " in (tmp_path / "a.rttm").read_text("utf-8")


def test_convert_explains_and_overwrites_nothing(stored):
    def convert(*flags):
        return run("asr-runtime", "convert", *flags)

    assert_one_line(convert(stored, "--rename", "C=Cy"), 2, "no speaker 'C'")
    assert_one_line(convert(stored, "--rename", "Cy"), 2, "A=NAME")
    assert_one_line(convert(stored, "-f", "json", "-o", stored.parent), 1, "exists")
    assert_one_line(convert(stored, "-O", stored, "--overwrite"), 2, "is the input")
    assert_one_line(convert(ROOT / "LICENSE"), 1, "not a JSON transcript")
    assert Transcript.from_json(stored.read_text()) == CALL


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_transcript_in_a_code_page_keeps_its_names(tmp_path, is_piped):
    data = CALL.renamed({"A": "Ibáñez"}).to("json").encode("cp1252")
    (path := tmp_path / "a.json").write_bytes(data)
    command = ["asr-runtime", "convert", "-" if is_piped else path]
    assert_one_line(run(*command, input=data), 2, "'Ibáñez' in cp1252", "--encoding", "UTF-8")
    assert run(*command, "--encoding", "windows-1252", input=data).stdout.startswith("Ibáñez: ")
