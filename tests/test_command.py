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
from support import (
    RATE,
    SAMPLE,
    SAMPLE_WORDS,
    SENTENCES,
    assert_one_line,
    encode,
    posix_only,
    program,
    read_until,
    run,
    say,
    sentences,
    start,
    words,
)

from asr_runtime import Transcript
from asr_runtime.cli.inputs import find_inputs

FAST = ("-m", "whisper-tiny", "-l", "en")


@pytest.fixture(autouse=True)
def built(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lecture():
    soundfile.write("lecture.wav", sentences(150)[0], RATE)
    return "lecture.wav"


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()
    )


def test_text_goes_to_standard_output_and_nothing_else(base):
    done = run("transcribe", SAMPLE)
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "The quick brown fox jumps over the lazy dog.\n",
        "",
    )


def test_json_from_standard_input(tiny):
    done = run(
        "transcribe", "-", *FAST, "-f", "json", "--word-timestamps", input=SAMPLE.read_bytes()
    )
    assert Transcript.from_json(done.stdout) == tiny.transcribe(
        SAMPLE, language="en", word_timestamps=True
    )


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
        ([__file__, *FAST], 1, "not audio"),
        (["."], 1, "no audio or video files"),
        ([], 2, "name an audio file"),
        ([SAMPLE, "-m", "wisper-base"], 2, "did you mean 'whisper-base'"),
        ([SAMPLE, "-l", "klingon"], 2, "unknown language"),
        ([SAMPLE, "-f", "docx"], 2, "txt, srt"),
        ([SAMPLE, "-f", "txt,srt"], 2, "-o FOLDER"),
        ([SAMPLE, "--beam-size", "x"], 2, "--beam-size"),
        ([SAMPLE, "--hotwords", "names.txt"], 2, "no hotwords file"),
        ([SAMPLE, "-o", SAMPLE], 2, "cannot write to the folder"),
    ],
)
def test_mistakes_get_one_line(arguments, status, phrase):
    assert_one_line(run("transcribe", *arguments), status, phrase)


def test_output_is_utf8_under_a_windows_code_page(speech):
    clip = speech.folder / "multilingual/commonvoice-ja-24511055.mp3"
    done = run("transcribe", clip, "-m", "whisper-tiny", env={"PYTHONIOENCODING": "cp1252"})
    assert "の" in done.stdout


def test_a_folder_is_mirrored_and_a_rerun_does_only_what_is_left():
    Path("in/день 1").mkdir(parents=True)
    soundfile.write("in/a.wav", say(SENTENCES[0]), RATE)
    encode("in/a.mp3", say(SENTENCES[1]), "mp3")
    shutil.copy(SAMPLE, "in/день 1/memo.2024")
    for name in ("bad.wav", "notes.docx", "._a.wav"):
        Path("in", name).write_text("not a recording")
    command = ("transcribe", "in", "-o", "out", "-f", "txt,srt", *FAST)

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
        json.loads, run("transcribe", SAMPLE, "b.flac", "-f", "jsonl", *FAST).stdout.splitlines()
    )
    assert [(e["type"], e["file"]) for e in events] == [
        ("segment", str(SAMPLE)),
        ("segment", "b.flac"),
    ]


@posix_only
def test_ctrl_c_keeps_finished_files_and_the_text_so_far(lecture):
    command = ["transcribe", SAMPLE, lecture, "-o", "out", "-f", "txt,json", *FAST]
    with start(*command) as process:
        read_until(process, b"office")
        process.send_signal(signal.SIGINT)
        messages = process.communicate()[1].decode()
    assert process.returncode == 130
    assert "Traceback" not in messages
    assert files_in("out") == [
        "lecture.json.partial",
        "lecture.txt.partial",
        "sample.json",
        "sample.txt",
    ]
    kept = Transcript.from_json(Path("out/lecture.json.partial").read_bytes())
    assert "office" in kept.text
    assert "unfinished" in kept.warnings[-1]

    shutil.copy(SAMPLE, lecture)
    assert "1 transcribed, 1 skipped" in run(*command).stderr
    assert files_in("out") == ["lecture.json", "lecture.txt", "sample.json", "sample.txt"]


@posix_only
def test_ctrl_c_while_waiting_for_a_pipe_is_not_the_end_of_the_file():
    soundfile.write("talk.wav", sentences(3, gap=3)[0], RATE)
    with start("transcribe", "-", "-o", "out", *FAST, stdin=subprocess.PIPE) as process:
        process.stdin.write(Path("talk.wav").read_bytes()[:-9])
        process.stdin.flush()
        read_until(process, b"lunch")
        time.sleep(2)  # Whenever it comes the result is the same, but this is the hard moment.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert files_in("out") == ["stdin.txt.partial"]


@posix_only
def test_a_reader_that_leaves_ends_the_run_quietly(lecture):
    with start("transcribe", lecture, *FAST) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@posix_only
def test_a_full_disk_leaves_no_half_file():
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = run("transcribe", SAMPLE, "-o", "out", "-f", "txt,json", *FAST, preexec_fn=limit)
    assert_one_line(done, 1, "cannot write", "sample.json")
    assert files_in("out") == ["sample.txt"]
    assert words(done.stdout) == SAMPLE_WORDS


@posix_only
def test_a_terminal_gets_a_progress_bar():
    soundfile.write("talk.wav", sentences(12)[0], RATE)
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    command = [sys.executable, "-c", script, program("transcribe"), "talk.wav", *FAST]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    screen = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=env, text=True)
    assert "x real time" in screen
    assert "garden wall" in screen
