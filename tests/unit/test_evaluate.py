import json
import shutil

import pytest
from helpers.audio import SAMPLE
from helpers.commands import assert_one_line, run

from asr_runtime import AsrError
from asr_runtime.evaluation.clips import Clip, load_clips
from asr_runtime.evaluation.scoring import Count, rate, score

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
    assert load_clips(tmp_path / "set.txt").clips == [Clip(audio, TEXT, "en")]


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
