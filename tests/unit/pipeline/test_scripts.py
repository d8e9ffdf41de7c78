"""The layouts and the files in which people have the text of a recording."""

import io
import random
import zipfile

import docx
import pytest
from helpers.audio import SAMPLE, join
from helpers.commands import assert_one_line, run
from helpers.fake import SAMPLE_TEXT, SENTENCES, say

from asr_runtime import AsrError, Segment, Transcript
from asr_runtime.pipeline.aligning.documents import text_of_file
from asr_runtime.pipeline.aligning.script import read_script

NAMED = [
    "{name}  {time}\n{text}\n\n",
    "{name} {time}\n{text}\n",
    "{name} ({time}):\n{text}\n\n",
    "{name} ({time}): {text}\n",
    "[{name}] 10:{time}\n{text}\n\n",
    "{name} [00:{time}]: {text}\n",
    "[00:{time}] {name}: {text}\n",
    "{time} {name}: {text}\n",
    "{time}\n{name}: {text}\n",
    "{name}: [00:{time}] {text}\n\n",
    "{name}\n{time}\n{text}\n\n",
    "{time}\n{name}\n{text}\n",
    "00:{time} {name}\n{text}\n",
    "{name}   {time}{text}\n",
    "**{name}:** {text}\n\n",
    "[00:{time}] **{name}:** {text}\n\n",
    "INT. A ROOM - DAY\n\n          {name} (V.O.)\n       (quietly)\n    {text}\n\n",
]
UNNAMED = [
    "{time}\n{text}\n",
    "({time}) {text} ",
    "{time} - {text}\n",
    "[{time}.50]{text}\n",
    "{time}\n3 seconds\n{text}\n",
    "00:{time}:05 00:{time}:20\n{text}\n\n",
    ">> {text}\n",
    "0:{time}.000,0:{time}.900\n{text}\n\n",
    "- **{text}**\n",
]


@pytest.mark.parametrize("layout", [*NAMED, *UNNAMED])
def test_each_layout_gives_its_words_and_its_speakers(fake, layout):
    chance = random.Random(layout)
    names = chance.sample(["Zoë Ibáñez", "Speaker 2", "Dr. Wu", "Ann", "Jan de Wit"], 2)
    names = [name.upper() if "INT." in layout else name for name in (*names, names[0])]
    texts = chance.sample(SENTENCES, 3)
    rows = (
        layout.format(name=n, time=f"00:0{at}", text=t)
        for at, (n, t) in enumerate(zip(names, texts, strict=True))
    )
    result = fake.align(join(*(part for text in texts for part in (say(text), 1))), "".join(rows))
    speakers = names if layout in NAMED else [None] * 3
    assert [(s.speaker, s.text) for s in result.segments] == [*zip(speakers, texts, strict=True)]
    assert len(result.warnings) == ("INT." in layout)


@pytest.mark.parametrize(
    "text",
    [
        "We meet at 10:30\nThey leave at 11:45",
        "10:30 is when we meet.\nIt is 2 * 3 * 4 and my_own_name.",
        "CHAPTER ONE\nIt was late.\nCHAPTER TWO\nIt was early.",
        "John 3:16\nFor God so loved.\nRomans 8:28\nHe ran it (3:45) and won.",
        "SUMMARY\nIt was late.\nSUMMARY\nWhat the f**k is this sh**t <unclear> about.",
    ],
)
def test_what_only_looks_like_a_layout_stays(text):
    assert [(s.speaker, s.text) for s in read_script(text).segments] == [
        (None, line) for line in text.split("\n")
    ]


def test_no_spoken_word_is_taken_for_layout():
    wrapped = read_script("The train leaves at\n10:30 and arrives at\n11:45 in the morning.")
    assert Transcript(segments=wrapped.segments).text.split()[4::4] == ["10:30", "11:45"]
    play = read_script("MARY\nNO!\n\nMcCOY\nWhy not?\n\nIt is late.\n\nMARY\nOK.")
    assert [(s.speaker, s.text) for s in play.segments] == [
        ("MARY", "NO!"),
        ("McCOY", "Why not?"),
        ("McCOY", "It is late."),
        ("MARY", "OK."),
    ]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_word_and_rtf(tmp_path):
    ours = [
        Segment(start=at, end=at + 1, text="Zoë *spoke*.", speaker=s) for at, s in enumerate("AB")
    ]
    Transcript(segments=ours).save(tmp_path / "ours.docx")
    document = docx.Document()
    for row, name in zip(document.add_table(2, 3).rows, "AB", strict=True):
        row.cells[0].text, row.cells[1].text, row.cells[2].text = "0:01", name, "Zoë *spoke*."
    rich = rb"{\rtf1\ansi{\fonttbl\f0 Arial;}{\b A:} Zo\'eb *spoke*.\par B: Zo\u235? *spoke*.}"
    markdown = Transcript(segments=ours).to("md").encode()
    for data in ((tmp_path / "ours.docx").read_bytes(), saved(document), rich, markdown):
        script = read_script(text_of_file(data, "script", None))
        assert [each.text for each in script.segments] == ["A: Zoë *spoke*.", "B: Zoë *spoke*."]


def test_the_command_reads_a_word_file(tmp_path):
    (document := docx.Document()).add_paragraph(SAMPLE_TEXT)
    (path := tmp_path / "script.docx").write_bytes(data := saved(document))
    assert run("fake-asr-runtime", "align", SAMPLE, path, "-f", "txt").stdout == f"{SAMPLE_TEXT}\n"
    path.write_bytes(data[:5000])
    assert_one_line(run("fake-asr-runtime", "align", SAMPLE, path), 1, "damaged")


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), "x")
    return file.getvalue()


REFUSED = {
    "a PDF": b"%PDF-1.7\n",
    ".doc": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "OpenDocument": zipped("mimetype"),
    "a web page": b"<!DOCTYPE html><p>Hello there</p>",
    "TTML": Transcript(segments=[Segment(start=0, end=1, text="Hello")]).to("ttml").encode(),
    "Final Draft": b'<?xml version="1.0"?>\n<FinalDraft>Hello</FinalDraft>',
    "XML": b'<?xml version="1.0"?>\n<transcript>Hello</transcript>',
    "ASS": b"[Script Info]\nDialogue: 0,0:00:01.00,0:00:02.00,,Hello",
    "a table": b"Speaker,Start time,Text\nAnn,0,Hello",
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_not_read_is_refused_by_name(kind):
    with pytest.raises(AsrError, match=f"{kind}.*which is not read"):
        read_script(text_of_file(REFUSED[kind], "script", None))


def test_a_sound_gets_its_own_cue_and_a_credit_time_to_be_read(fake):
    first, second, credit = *SENTENCES[:2], "Subtitles by Example Workshop Ltd"
    audio = join(say(first), 4, say(second))
    result = fake.align(audio, f"{first}\n[Door slams]\n{second}\n{credit}")
    before, sound, after, _ = result.segments
    assert before.end < sound.start < before.end + 0.3 < after.start - 0.3 < sound.end < after.start
    *_, timing, text = result.to("vtt").split("\n\n")[-2].splitlines()
    start, end = (float(stamp[-6:]) for stamp in timing.split(" --> "))
    assert (text, end - start >= len(credit) / 17) == (credit, True)
    assert "\n[Door slams]\n\n" in result.to("srt")


@pytest.mark.parametrize("layout", NAMED)
def test_no_break_spaces_are_read_as_spaces(layout):
    turns = [("ANN LEE", "00:01", "Good morning, all."), ("BOB", "00:05", "It is 5 past 12 now.")]
    clean = "".join(layout.format(name=n, time=t, text=text) for n, t, text in turns * 2)

    assert read_script(clean.replace(" ", "\xa0")) == read_script(clean)
    assert read_script(clean.replace("ANN LEE", "ANN\xa0LEE")) == read_script(clean)


def test_french_keeps_its_no_break_spaces():
    text = "«\xa0Il en a 10\xa0000\xa0?\xa0»"

    assert [segment.text for segment in read_script(text).segments] == [text]
