import json
import shutil

import pytest
import soundfile
from helpers.audio import RATE, SAMPLE
from helpers.commands import assert_one_line, run
from helpers.fake import SENTENCES, sentences

from asr_runtime import AsrError
from asr_runtime.apps.evaluation.clips import Clip, load_clips
from asr_runtime.apps.evaluation.scoring import Count, rate, score

TEXT = '"Well," said Zoë; go on'
QUOTED = '"""Well,"" said Zoë; go on"'
ROW = json.dumps({"audio_filepath": "audio/a 1.wav", "text": TEXT, "lang": "en"})
MANIFESTS = {
    "unquoted tsv": f"file\tlanguage\ttext\naudio/a 1.wav\ten\t{TEXT}\n".encode(),
    "utf-16": f"File\tLang\tText\r\naudio\\a 1.wav\tEnglish\t{QUOTED}\r\n".encode("utf-16"),
    "csv with a mark": f"path,sentence,locale\r\naudio/a 1.wav,{QUOTED},en-US\r\n".encode(
        "utf-8-sig"
    ),
    "semicolons": f"sep=;\nFile name;Transcript;Lang;\naudio/a 1.wav;{QUOTED};EN;\n;;;\n".encode(
        "cp1252"
    ),
    "a title": f"My set\n\n file , text , language\n\n audio/a 1.wav , {QUOTED}, en".encode(),
    "json lines": f"\n{ROW}\r\n\r\n".encode("utf-8-sig"),
    "a json list": json.dumps([json.loads(ROW)], indent=2).encode(),
}


@pytest.fixture
def audio(tmp_path):
    (tmp_path / "audio").mkdir()
    return shutil.copy(SAMPLE, tmp_path / "audio/a 1.wav")


@pytest.mark.parametrize("form", MANIFESTS)
def test_manifests_as_people_save_them(tmp_path, audio, form):
    (tmp_path / "set.txt").write_bytes(MANIFESTS[form])
    encoding = "cp1252" if form == "semicolons" else None
    assert load_clips(tmp_path / "set.txt", encoding).clips == [Clip(audio, TEXT, "en")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("audio/a 1.wav,hello\n", "needs a header row"),
        ("file,text\n", "has no clips"),
        ("file,text\naudio/a 1.wav,\n", "has no clips with text"),
        ("file,text\nb.wav,hello\n", "line 2: there is no file 'b.wav'"),
        ("file,text\n\naudio/a 1.wav,hello, world\n", "line 3: there are more cells"),
        ("file,text\naudio/a 1.wav\n", "line 2: a row needs"),
        ('file,text\naudio/a 1.wav,"hello\naudio/a 1.wav,world\n', "quote"),
        (f"{ROW}\n{ROW[:20]}\n", "line 2: this is not valid JSON"),
    ],
)
def test_a_broken_manifest_names_the_line(tmp_path, audio, text, message):
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(AsrError, match=message):
        load_clips(tmp_path / "set.csv")


def test_scores_use_the_standard_normalisers():
    assert score("MISTER SMITH DIDN’T PAY TWENTY ONE", "Mr. Smith did not pay 21.", "en").words == (
        0,
        6,
    )
    assert score("a b c d", "a x c d e", "en") == (
        Count(2, 4),
        Count(3, 7),
        "a [-b-]{+x+} c d {+e+}",
    )
    assert score("今日は 晴れ。", "今日は雨", "ja") == (
        Count(2, 5),
        Count(2, 5),
        "今日は[-晴-]{+雨+}[-れ-]",
    )
    assert score("", "invented", "de").words == (1, 0)


@pytest.mark.parametrize(
    ("language", "reference", "heard", "count"),
    [
        ("ar", "كَتَبَ الْوَلَدُ", "كتـب الولد", (0, 2)),
        ("he", "שָׁלוֹם לְךָ", "שלום לך", (0, 2)),
        ("ru", "Большо́й дом", "большой дом", (0, 2)),
        ("tr", "İyi günler", "iyi günler", (0, 2)),
        ("hi", "मेरी किताब", "मेरा किताब", (1, 2)),
        ("th", "ดี", "ดู", (1, 2)),
    ],
)
def test_words_stay_whole_and_only_optional_marks_are_ignored(language, reference, heard, count):
    assert score(reference, heard, language).words == count


def test_rates_pool_clips_and_narrow_with_more():
    counts = [Count(0, 30), Count(5, 10), Count(1, 20)]
    few, many = rate(counts * 3), rate(counts * 100)
    assert few.value == many.value == 10
    assert few.low < many.low < 10 < many.high < few.high


def test_models_are_compared_on_a_folder(audio):
    audio.with_suffix(".txt").write_text("Quick red fox jumps over lazy dog", "utf-16")
    shutil.copy(SAMPLE, audio.with_name("no text.flac"))
    command = (
        "fake-asr-runtime",
        "evaluate",
        audio.parent,
        "-m",
        "whisper-tiny",
        "-m",
        "whisper-base",
    )
    done = run(*command)
    assert "no text.flac" in done.stderr
    assert [line.split()[:5:4] for line in done.stdout.splitlines()[1:3]] == [
        ["whisper-tiny", "14.29"],
        ["whisper-base", "14.29"],
    ]
    assert "quick [-red-]{+brown+} fox" in done.stdout

    audio.with_name("bad.wav").write_text("not audio")
    audio.with_name("bad.txt").write_text("some words")
    done = run(*command, "-f", "json")
    report = json.loads(done.stdout)["models"][1]
    assert (done.returncode, len(report["failed"])) == (1, 1)
    assert report["wer"]["value"] == pytest.approx(100 / 7)
    assert_one_line(run("asr-runtime", "evaluate", "missing.tsv"), 2, "missing.tsv")


def test_nemos_offset_and_duration_choose_the_part(tmp_path):
    audio, spoken = sentences(3, gap=1)
    soundfile.write(tmp_path / "long.wav", audio, RATE)
    rows = (
        {"audio_filepath": "long.wav", "text": text, "offset": a - 0.2, "duration": b - a + 0.4}
        for text, a, b in spoken
    )
    (tmp_path / "set.json").write_text("\n".join(map(json.dumps, rows)))
    done = run("fake-asr-runtime", "evaluate", tmp_path / "set.json", "--json")
    (result,) = json.loads(done.stdout)["models"]
    assert [clip["hypothesis"] for clip in result["clips"]] == SENTENCES[:3]
    assert result["audio_seconds"] == pytest.approx(
        sum(b - a + 0.4 for _, a, b in spoken), abs=0.01
    )


def test_offsets_from_a_spreadsheet(tmp_path, audio):
    rows = "file;text;offset;duration\naudio/a 1.wav;one;;1,5\naudio/a 1.wav;two;1,5;\n"
    (tmp_path / "set.csv").write_text(rows)
    ranges = [(clip.start, clip.end) for clip in load_clips(tmp_path / "set.csv").clips]
    assert ranges == [(0, 1.5), (1.5, float("inf"))]


def test_a_duration_in_another_format_is_not_a_range(tmp_path, audio):
    (tmp_path / "set.csv").write_text("file,text,duration\naudio/a 1.wav,one,0:03\n")
    assert load_clips(tmp_path / "set.csv").clips == [Clip(audio, "one")]


def test_an_audiofolders_root_and_librispeechs_layout(tmp_path):
    files = {
        "set/train/metadata.csv": "file_name,transcription\ndata/a.flac,one\n",
        "set/test/metadata.jsonl": '{"file_name": "b.flac", "text": "two"}',
        "books/19/198/19-198.trans.txt": "19-198-0000 THREE FOUR\r\n19-198-0001 FIVE\n",
    }
    clips = ["set/train/data/a", "set/test/b", *(f"books/19/198/19-198-000{n}" for n in "012")]
    for name in (*files, *(f"{clip}.flac" for clip in clips)):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[name].encode() if name in files else SAMPLE.read_bytes())
    assert [clip.reference for clip in load_clips(tmp_path / "set").clips] == ["two", "one"]
    for name in ("books", "books/19/198/19-198.trans.txt"):
        found, without_text = load_clips(tmp_path / name)
        assert [clip.reference for clip in found] == ["THREE FOUR", "FIVE"]
        assert [path.stem for path in without_text] == ["19-198-0002"]
