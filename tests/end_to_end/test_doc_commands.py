"""The manual's commands run in a shell, page by page, with the default model."""

import os
import re
import shutil
import signal
import subprocess

import docx
import pytest
import soundfile
from helpers.audio import RATE, encode, join
from helpers.commands import PROGRAMS, Started, enable_signals, wait_until
from helpers.desktop import X11, Lines
from helpers.manual import PAGES, commands, page_id
from helpers.meetings import opened_devices
from helpers.needs import ROOT, parakeet, speaker_model
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import Segment, Transcript

RUN_BY_CI = ("python run.py test", "python run.py lint")
ENDLESS = re.compile(r"--watch|--mic|--live|asr-runtime (serve|dictate|record)")
READY = re.compile("Watching|Listening|Serving|Ready")
LISTENS = re.compile("--mic|--live|asr-runtime (dictate|record)")
WRITES_TEXT = re.compile(r"transcribe (?!--help|--list)|asr-runtime (align|convert|record)")
OUTPUTS = (".txt", ".md", ".srt", ".vtt", ".json", ".html", ".docx")


@pytest.fixture
def folder(tmp_path, sample, speech, page):
    """With every file that the examples name."""
    (folder := tmp_path / "user").mkdir()
    (folder / "inbox").mkdir()
    talk, (reader,) = join(1.5, sample, 0.5), speech.readers(1)
    call = join(talk, reader[0], 0.5, reader[1])
    for name in ("talk.flac", "inbox/talk.wav", "abbie.wav"):
        soundfile.write(folder / name, talk, RATE)
    soundfile.write(folder / "call.wav", call, RATE)
    encode(folder / "talk.mp3", talk, "mp3")
    encode(folder / "talk.mp4", talk, "aac", picture=True)
    encode(folder / "meeting.m4a", call, "aac")
    said = Transcript(segments=[Segment(start=0, end=1, text=SAMPLE_WORDS, speaker="A")])
    texts = {"script.txt": SAMPLE_WORDS, "late.srt": said.to("srt", speaker_labels="none")}
    texts |= {"clips.tsv": f"file\ttext\ntalk.mp3\t{SAMPLE_WORDS}\n"}
    if table := re.search("```csv\n(.*?)```", text := page.read_text("utf-8"), re.DOTALL):
        texts["names.csv"] = table[1]
    if "-O call.json" not in text:
        texts["call.json"] = said.to("json")
    for name, content in texts.items():
        (folder / name).write_text(content, "utf-8")
    return folder


@pytest.fixture
def speak(page, sample):
    """Into a virtual microphone, on a virtual desktop, where the page needs them."""
    if not any(map(LISTENS.search, commands(page))):
        yield None
        return
    with opened_devices() as devices, X11():
        yield lambda: devices.play(join(2, sample, 3))  # An idle null sink plays 2 s ahead.


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=page_id)
def test_a_pages_commands_run_in_their_order(page, folder, speak, monkeypatch):
    parakeet()
    monkeypatch.setenv("PATH", PROGRAMS, prepend=os.pathsep)
    monkeypatch.setenv("ASR_RUNTIME_PORT", "0")
    for line in commands(page):
        print(line)  # Shown if it fails.
        if line in RUN_BY_CI:
            assert line.replace("python", "python3") in (ROOT / ".ci/run").read_text()
        elif line.startswith("pip install"):  # test_install.py installs.
            shown = run(f"{line} --dry-run --no-build-isolation", ROOT, stderr=subprocess.STDOUT)
            assert "Would install asr-runtime" in shown.replace("_", "-")
            assert "does not provide" not in shown
        elif line.startswith("python run.py"):
            subprocess.run(["git", "clone", "-q", ROOT, clone := folder / "clone"], check=True)
            assert words(run(line, clone)) == SAMPLE_WORDS
            shutil.rmtree(clone)
        elif re.search("models (trim|remove)", line):  # They must not delete other tests' models.
            own = f"export HF_HUB_CACHE={folder}/hub ASR_RUNTIME_CACHE={folder}/cache"
            shown = run(f"{own}; asr-runtime models fetch whisper-tiny && {line} 2>&1", folder)
            assert re.search("Freed|Removed", shown)
        else:
            assert_it_works(line, folder, speak)


def assert_it_works(line, folder, speak):
    if re.search("--diarize|--voice|asr-runtime record", line):
        line += f" --speaker-model {speaker_model()}"
    before = {*folder.rglob("*")}
    shown = run_and_stop(line, folder, speak) if ENDLESS.search(line) else run(line, folder)
    if WRITES_TEXT.search(line):
        made = [path for path in {*folder.rglob("*")} - before if path.suffix in OUTPUTS]
        made = [path for path in made if ".asr-runtime" not in path.parts]
        assert made or not re.search(" -[oO] |asr-runtime record", line)
        for text in [*map(text_of, made)] or [shown]:
            assert "lazy" in text
    shutil.rmtree(folder / "transcripts", ignore_errors=True)  # Or the next would skip its work.


def text_of(path):
    if path.suffix == ".docx":
        return " ".join(paragraph.text for paragraph in docx.Document(path).paragraphs)
    return path.read_text("utf-8")


def run(line, folder, **settings):
    shell = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.check_output(shell, cwd=folder, text=True, timeout=800, **settings)


def run_and_stop(line, folder, speak):
    """Ctrl-C goes to all of the line's processes, as it does in a terminal."""
    settings = {"cwd": folder, "start_new_session": True, "preexec_fn": enable_signals}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with Started(["bash", "-c", line], **settings, **pipes) as shell:
        shown = Lines(shell.stdout)
        try:
            if "--live" not in line:  # It announces nothing, and its pipe keeps the sound.
                wait_until(lambda: READY.search("".join(shown)) or shell.poll() is not None, 600)
            assert shell.poll() is None, shown
            if LISTENS.search(line):
                speak()
            if "--live" in line:
                wait_until(lambda: "lazy" in "".join(shown))
            if "--watch" in line:
                wait_until((folder / "transcripts/talk.txt").exists)
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGINT)
        assert shell.wait(120) in (0, 130, -signal.SIGINT), shown
    assert "Traceback" not in "".join(shown)
    return "".join(shown)
