"""`transcribe` on files, with the fake model."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import soundfile
import srt
from helpers.audio import RATE, SAMPLE, encode, join
from helpers.commands import assert_one_line, program, read_until, run, send, start
from helpers.fake import ENDLESS, SAMPLE_WORDS, SENTENCES, say, sentences
from helpers.needs import posix_only
from helpers.scoring import words

from asr_runtime import Transcript
from asr_runtime.apps.jobs.inputs import find_inputs


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lecture():
    """Its transcription never ends by itself."""
    soundfile.write("lecture.wav", join(sentences(2, gap=3)[0], say(ENDLESS), 3), RATE)
    return "lecture.wav"


def files_in(folder):
    """Without the records."""
    paths = (path for path in Path(folder).rglob("*") if path.parent.name != ".asr-runtime")
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def test_json_from_standard_input(fake):
    done = run("fake-transcribe", "-", "-f", "json", "--word-timestamps", input=SAMPLE.read_bytes())
    assert Transcript.from_json(done.stdout) == fake.transcribe(SAMPLE, word_timestamps=True)


@pytest.mark.parametrize("command", ["transcribe", "asr-runtime"])
def test_help_imports_nothing_heavy(command):
    done = run(command, "--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert done.returncode == 0
    assert done.stdout.startswith(f"usage: {command}")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "onnxruntime", "huggingface_hub", "rich"}


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        (["missing.wav", "-m", "whisper-large-v3"], 1, "missing.wav: no such file"),
        ([__file__], 1, "not audio"),
        (["."], 1, "no audio or video files"),
        ([], 2, "name an audio file"),
        ([SAMPLE, "-m", "wisper-base"], 2, "did you mean 'whisper-base'"),
        ([SAMPLE, "-l", "klingon"], 2, "unknown language"),
        ([SAMPLE, "-f", "pdf"], 2, "txt, md, srt"),
        ([SAMPLE, "-f", "txt,srt"], 2, "-o FOLDER"),
        ([SAMPLE, "--beam-size", "x"], 2, "--beam-size"),
        ([SAMPLE, "--hotwords", "names.txt"], 2, "no hotwords file"),
        ([SAMPLE, "-o", SAMPLE], 2, "cannot write to the folder"),
    ],
)
def test_mistakes_get_one_line(arguments, status, phrase):
    assert_one_line(
        run("transcribe" if "-m" in arguments else "fake-transcribe", *arguments), status, phrase
    )


def test_a_folder_is_mirrored_and_a_rerun_does_only_what_is_left():
    Path("in/день 1").mkdir(parents=True)
    soundfile.write("in/a.wav", say(SENTENCES[0]), RATE)
    encode("in/a.mp3", say(SENTENCES[1]), "mp3")
    shutil.copy(SAMPLE, "in/день 1/memo.2024")
    for name in ("bad.wav", "notes.docx", "._a.wav"):
        Path("in", name).write_text("not a recording")
    command = ("fake-transcribe", "in", "-o", "out", "-f", "txt,srt")

    done = run(*command)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == f"3 transcribed, 1 failed: {Path('in/bad.wav')}"
    stems = ["a.mp3", "a.wav", "день 1/memo"]
    assert files_in("out") == [f"{stem}.{kind}" for stem in stems for kind in ("srt", "txt")]
    assert words(Path("out/a.mp3.txt").read_text()) == words(SENTENCES[1])
    assert words(next(srt.parse(Path("out/день 1/memo.srt").read_text())).content) == SAMPLE_WORDS

    shutil.copy(SAMPLE, "in/bad.wav")
    Path("out/a.wav.txt").write_text("edited by hand")
    Path("out/a.wav.srt").unlink()
    done = run(*command)
    assert (done.returncode, len(files_in("out"))) == (0, 8)
    assert "2 transcribed, 2 skipped" in done.stderr
    assert Path("out/a.wav.txt").read_text() == "edited by hand"
    run(*command, "--overwrite")
    assert words(Path("out/a.wav.txt").read_text()) == words(SENTENCES[0])


@pytest.mark.parametrize(
    ("given", "stems"),
    [
        (["x/a.wav", "x/a.wav"], ["a"]),
        (["x/a.wav", "y/a.wav"], ["x/a", "y/a"]),
        (["y/b.wav"], ["b.wav"]),
        (["x", "y"], ["x/a", "y/B.mp3", "y/a", "y/b.wav"]),
        (["x", "z/x"], ["x/x/a", "x/z/x/a"]),
    ],
)
def test_outputs_never_share_a_name(tmp_path, given, stems):
    for name in ("x/a.wav", "y/a.wav", "y/b.wav", "y/B.mp3", "z/x/a.wav"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    assert [
        item.stem.as_posix() for item in find_inputs([str(tmp_path / g) for g in given])
    ] == stems


def test_jsonl_names_each_file():
    shutil.copy(SAMPLE, "b.flac")
    events = map(
        json.loads, run("fake-transcribe", SAMPLE, "b.flac", "-f", "jsonl").stdout.splitlines()
    )
    assert [(e["type"], e["file"]) for e in events] == [
        ("segment", str(SAMPLE)),
        ("segment", "b.flac"),
    ]


@pytest.mark.parametrize(
    "name", ["SIGINT", *(pytest.param(name, marks=posix_only) for name in ("SIGTERM", "SIGHUP"))]
)
def test_a_signal_keeps_finished_files_and_the_text_so_far(lecture, name):
    command = ["fake-transcribe", SAMPLE, lecture, "-o", "out", "-f", "txt,json"]
    with start(*command, stdin=subprocess.DEVNULL) as process:
        read_until(process, b"brown dog.")
        send(process, name)
        messages = process.communicate()[1].decode()
    assert process.returncode == 128 + getattr(signal, name)
    assert "Traceback" not in messages
    assert files_in("out") == [
        "lecture.json.partial",
        "lecture.txt.partial",
        "sample.json",
        "sample.txt",
    ]
    kept = Transcript.from_json(Path("out/lecture.json.partial").read_bytes())
    assert SENTENCES[1] in kept.text
    assert "unfinished" in kept.warnings[-1]

    shutil.copy(SAMPLE, lecture)
    assert "1 transcribed, 1 skipped" in run(*command).stderr
    assert files_in("out") == [
        "lecture.earlier-1.json.partial",
        "lecture.earlier-1.txt.partial",
        "lecture.json",
        "lecture.txt",
        "sample.json",
        "sample.txt",
    ]


def test_ctrl_c_while_waiting_for_a_pipe_is_not_the_end_of_the_file():
    soundfile.write("talk.wav", sentences(3, gap=3)[0], RATE)
    with start("fake-transcribe", "-", "-o", "out", stdin=subprocess.PIPE) as process:
        process.stdin.write(Path("talk.wav").read_bytes()[:-9])
        process.stdin.flush()
        read_until(process, b"brown dog.")
        time.sleep(1)  # Whenever it comes the result is the same, but this is the hard moment.
        send(process, "SIGINT")
        assert process.wait(60) == 130
    assert files_in("out") == ["stdin.txt.partial"]


@posix_only
def test_a_files_name_cannot_drive_the_terminal():
    Path("in").mkdir()
    for name in ("a\x1b[2J\nb.flac", "c.flac"):
        shutil.copy(SAMPLE, Path("in", name))
        Path("in", name).with_suffix(".txt").write_text("other words")
    Path("in/d\x1b[2J\nb.wav").write_text("not audio")
    for command in (
        ["fake-transcribe", "in", "\x1b[2J\nb"],
        ["fake-asr-runtime", "evaluate", "in"],
    ):
        shown = (done := run(*command)).stdout + done.stderr
        assert "a [2J b.flac" in shown
        assert "\x1b" not in shown
        assert "\nb" not in shown


def test_a_reader_that_leaves_ends_the_run_quietly():
    soundfile.write("talk.wav", sentences(3, gap=3)[0], RATE)
    with start("fake-transcribe", "talk.wav") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@posix_only
def test_a_full_disk_leaves_no_half_file():
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = run("fake-transcribe", SAMPLE, "-o", "out", "-f", "txt,json", preexec_fn=limit)
    assert_one_line(done, 1, "cannot write", "sample.json")
    assert files_in("out") == ["sample.txt"]
    assert words(done.stdout) == SAMPLE_WORDS


@posix_only
def test_a_terminal_gets_a_progress_bar():
    soundfile.write("talk.wav", sentences(12)[0], RATE)
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    command = [sys.executable, "-c", script, *program("fake-transcribe"), "talk.wav"]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    screen = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=env, text=True)
    assert "x real time" in screen
    assert SENTENCES[3] in screen


def test_one_output_file_takes_its_format_from_its_name():
    soundfile.write("talk.wav", sentences(4, gap=2)[0], RATE)
    done = run("fake-transcribe", "talk.wav", "-O", "new/part.SRT", "--start", "0:06", "--end", 16)
    assert (done.returncode, files_in("new")) == (0, ["part.SRT"])
    cues = list(srt.parse(Path("new/part.SRT").read_text("utf-8")))
    assert [cue.content for cue in cues] == SENTENCES[1:3]
    assert cues[0].start.total_seconds() > 6

    assert_one_line(run("fake-transcribe", "talk.wav", "-O", "new/part.SRT"), 2, "--overwrite")
    run("fake-transcribe", "talk.wav", "-O", "new/part.SRT", "--overwrite", "-f", "txt")
    assert Path("new/part.SRT").read_text("utf-8").startswith(SENTENCES[0])


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["-O", "a.pdf"], "gives no format"),
        (["-O", "a.txt", "-o", "out"], "not allowed with"),
        (["-O", "a.txt", SAMPLE], "-O takes one input"),
        (["-O", "a.txt", "-f", "txt,srt"], "several formats"),
        (["-O", "talk.flac", "-f", "txt", "--overwrite"], "is the input"),
        (["-O", ".", "-f", "txt"], "use -o"),
        (["--start", "1:75"], "[HH:]MM:SS"),
        (["--start", "nan"], "number of seconds"),
        (["--start", "1:00:00", "--end", "59:00"], "(3540 s) must come after start (3600 s)"),
        (["--track", "first"], "from 1, or 'all'"),
    ],
)
def test_wrong_ranges_and_output_files(arguments, phrase):
    shutil.copy(SAMPLE, "talk.flac")
    assert_one_line(run("fake-transcribe", "talk.flac", *arguments), 2, phrase)
    assert files_in(".") == ["talk.flac"]


def test_a_folder_named_like_a_file_gets_a_hint():
    done = run("fake-transcribe", SAMPLE, "-o", "talk.srt")
    assert "use -O talk.srt" in done.stderr
    assert (done.returncode, files_in(".")) == (0, ["talk.srt/sample.txt"])
