"""What a second run of `transcribe` does with what the first one left."""

import dataclasses
import io
import json
import math
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers.audio import RATE, encode, join, wav
from helpers.backlogs import wait_for_workers
from helpers.commands import program
from helpers.fake import SENTENCES, say
from helpers.needs import ROOT, posix_only
from helpers.reruns import ctrl_c, record, rerun, rerun_with, speech

from asr_runtime import AsrError, Transcript
from asr_runtime.apps.jobs import job, recordings, reruns, settings
from asr_runtime.apps.jobs.locks import OutputLock
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.options import Options
from asr_runtime.support.atomic import NameTaken, write_whole

FIRST, SECOND, THIRD = SENTENCES[:3]
COMMAND = ("a.wav", "-o", "out")


@pytest.fixture(autouse=True)
def in_a_new_folder(fake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("a.wav", FIRST)


def texts(folder="out"):
    return {path.name: " ".join(path.read_text().split()) for path in Path(folder).glob("[!.]*")}


def stored(path):
    return Transcript.from_json(Path(path).read_bytes())


def test_a_new_recording_of_the_same_name_size_and_date_gets_its_own_transcript(capsys):
    for text in ("Quick fox.", "Fox quick.") * 3:
        record("new.wav", text)
        os.utime("new.wav", (1e9, 1e9))
        os.replace("new.wav", "a.wav")
        rerun(*COMMAND)
        assert texts()["a.txt"] == text
    assert sorted(texts()) == ["a.earlier-1.txt", "a.earlier-2.txt", "a.txt"]
    assert texts()["a.earlier-1.txt"] == "Quick fox."
    assert "moved" in capsys.readouterr().err


def test_an_unchanged_rerun_reads_no_recording_and_loads_no_model(monkeypatch):
    rerun(*COMMAND)
    monkeypatch.setattr(ModelChoice, "open", None)
    os.utime("a.wav", (2e9, 2e9))
    assert rerun(*COMMAND) == 0  # It is read once, since it was touched.
    monkeypatch.setattr(recordings, "file_digest", None)
    assert rerun(*COMMAND, "--threads", 1, "--max-lines", 1) == 0


@pytest.mark.parametrize(
    "flags", [["-m", "whisper-tiny"], ["--numerals"], ["--hotwords", "Ng"], ["--precision", "int8"]]
)
def test_other_settings_redo_an_output_once(model, flags):
    rerun(*COMMAND)
    searches = []
    for _ in range(2):
        model.calls.clear()
        rerun(*COMMAND, *flags)
        searches.append(bool(model.calls))
    assert (searches, texts()) == ([True, False], {"a.txt": FIRST})


def test_another_range_is_other_audio():
    record("a.wav", FIRST, SECOND)
    rerun(*COMMAND, "--end", 5)
    rerun(*COMMAND, "--start", 5)
    assert texts() == {"a.earlier-1.txt": FIRST, "a.txt": SECOND}


def test_an_edited_output_stays_and_the_new_one_goes_beside_it():
    rerun(*COMMAND, "-f", "txt,srt")
    for name in ("a.txt", "a.srt"):
        Path("out", name).write_text("mine")
    rerun(*COMMAND, "-f", "txt,srt", "--max-line-length", 20, "--numerals")
    found = texts()
    assert found.pop("a.new.srt").startswith("1 00:00:00")
    assert found == {"a.txt": "mine", "a.srt": "mine"}  # The model's text is as it was.


def test_a_new_option_counts_only_where_it_is_not_at_its_default():
    later = dataclasses.make_dataclass(
        "Later", [("novel", bool, False)], bases=(Options,), frozen=True, kw_only=True
    )
    assert settings._not_default(later(numerals=True)) == {"numerals": True}
    assert settings._not_default(later(novel=True)) == {"novel": True}


def test_a_record_holds_no_path_and_no_text(tmp_path):
    rerun(tmp_path / "a.wav", "-o", "out", "--prompt", "Dr Secret", "--hotwords", "Secret")
    text = Path("out/.asr-runtime/a.txt.record").read_text()
    assert json.loads(text)["settings"].keys() == {"model", "prompt", "hotwords"}
    assert not any(part in text for part in ("Secret", "a.wav", tmp_path.name))


def test_a_newer_record_is_refused():
    rerun(*COMMAND)
    Path("out/.asr-runtime/a.txt.record").write_text('{"version": 3}')
    with pytest.raises(AsrError, match="upgrade asr-runtime"):
        rerun(*COMMAND)


def test_a_second_standard_input_is_transcribed_too(monkeypatch):
    for text in (FIRST, SECOND):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(wav(say(text))[1])))
        rerun("-", "-o", "out")
    assert texts() == {"stdin.earlier-1.txt": FIRST, "stdin.txt": SECOND}


def test_outputs_without_a_record_are_kept(model, capsys):
    record("b.wav", SECOND)
    Path("out").mkdir()
    for name in ("a.txt", "b.txt"):
        Path("out", name).write_text("old")
    os.utime("out/b.txt", (1e9, 1e9))
    rerun("b.wav", *COMMAND)
    assert texts() == {"a.txt": "old", "b.earlier-1.txt": "old", "b.txt": SECOND}
    assert "has no record" in capsys.readouterr().err
    rerun(*COMMAND, "--numerals")  # It may have been edited.
    assert (texts()["a.txt"], texts()["a.new.txt"]) == ("old", FIRST)


def test_a_recording_that_grows_while_it_is_read_is_done_again(capsys):
    assert rerun_with(lambda: record("a.wav", FIRST, SECOND), 1, *COMMAND) == 1
    assert "changed while it was read" in capsys.readouterr().err
    assert (rerun(*COMMAND), texts()["a.txt"]) == (0, f"{FIRST} {SECOND}")


def test_json_names_its_source(fake, tmp_path, monkeypatch):
    def source(folder):
        rerun(tmp_path / "a.wav", "-o", folder, "-f", "json")
        return json.loads(Path(folder, "a.json").read_text())["source"]

    assert (source("."), source("out")) == ("a.wav", "../a.wav")
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "me")
    assert source("elsewhere") == "a.wav"
    results = fake.transcribe_many([tmp_path / "a.wav", say(FIRST)])
    assert [each.source for each in (*results, fake.transcribe("a.wav"))] == [
        "a.wav",
        None,
        "a.wav",
    ]


@pytest.mark.parametrize(("version", "source"), [(2, None), (3, "a.wav")])
def test_source_is_a_users_own_note_before_version_3(version, source):
    text = json.dumps({"version": version, "source": "a.wav", "segments": []})
    assert Transcript.from_json(text).source == source


@pytest.mark.parametrize("kind", ["wav", "mp3", "channels", "beams", "range"])
def test_a_resumed_file_is_just_what_one_run_gives(model, kind, capsys, monkeypatch):
    samples, name, flags = speech(SENTENCES, gap=2), "a.wav", ["-f", "json", "--word-timestamps"]
    flags += {"beams": ["--beam-size", 2], "range": ["--start", 3]}.get(kind, [])
    if kind == "channels":  # They overlap, with the same sounds, which would pass for crosstalk.
        monkeypatch.setattr(
            "asr_runtime.audio.reading.inputs.without_crosstalk", lambda blocks: blocks
        )
        samples = np.stack([join(samples, 1), join(1, speech(SENTENCES[::-1], gap=2))], axis=1)
        flags.append("--split-channels")
    # A span's language then depends on those before it.
    model.language_of = lambda words: {"de": 0.6, "en": 0.4} if "over" in words[:1] else {"en": 1}
    soundfile.write(name, samples, RATE)
    name = encode("b.mp3", samples, "mp3") if kind == "mp3" else name
    rerun(name, "-O", "one/a.json", *flags)
    whole_seconds = sum(call.seconds for call in model.calls)
    for segments in (1, len(stored("one/a.json").segments) - 2):
        rerun_with(ctrl_c, segments, name, "-O", "out/a.json", *flags)
    wait_for_workers()
    model.calls.clear()
    assert rerun(name, "-O", "out/a.json", *flags) == 0
    wait_for_workers()
    assert sum(call.seconds for call in model.calls) < 0.5 * whole_seconds
    assert "resuming at" in capsys.readouterr().err
    assert Path("out/a.json").read_bytes() == Path("one/a.json").read_bytes()
    assert (os.listdir("out"), model.leases) == (["a.json"], [])


def test_the_records_of_version_1_are_skipped_and_resumed(model, capsys):
    record("a.wav", *SENTENCES)
    record("b.wav", FIRST)
    Path("out/.asr-runtime").mkdir(parents=True)
    for name, text in json.loads((ROOT / "tests/released/rerun-1.json").read_bytes()).items():
        digest = recordings.file_digest(f"{Path(name).name[0]}.wav")  # Libraries round differently.
        Path("out", name).write_bytes(re.sub(r'(?<="recording": ")\w+', digest, text).encode())
    model.spoil = lambda attempt, call: dataclasses.replace(  # To show what is heard anew.
        attempt, words=tuple(word._replace(text=word.text.upper()) for word in attempt.words)
    )
    rerun_with(ctrl_c, 4, "b.wav", *COMMAND)
    assert rerun("b.wav", *COMMAND) == 0
    whole = " ".join([*SENTENCES[:3], *map(str.upper, SENTENCES[3:])])
    assert texts() == {"a.txt": whole, "b.txt": FIRST}
    assert "1 skipped" in capsys.readouterr().err


def test_the_transcript_of_a_copy_that_had_not_ended_is_replaced():
    record("whole.wav", FIRST, SECOND, THIRD)
    data = Path("whole.wav").read_bytes()
    Path("a.wav").write_bytes(data[: len(data) // 3])
    assert (rerun(*COMMAND), texts()) == (0, {"a.txt": FIRST})
    Path("a.wav").write_bytes(data[: 2 * len(data) // 3])
    assert rerun_with(lambda: Path("a.wav").write_bytes(data), 2, *COMMAND) == 1
    assert (rerun(*COMMAND), texts()) == (0, {"a.txt": f"{FIRST} {SECOND} {THIRD}"})


def test_a_run_that_cannot_save_at_its_end_resumes_too(monkeypatch, capsys):
    record("a.wav", *SENTENCES[:4])
    monkeypatch.setattr(job, "SAVING_SECONDS", 0)
    monkeypatch.setattr(job, "SAVING_SHARE", math.inf)
    with monkeypatch.context() as patch:
        patch.setattr(job.Job, "save", lambda *_, **__: [])
        rerun_with(ctrl_c, 3, *COMMAND)
    assert (rerun(*COMMAND), texts()) == (0, {"a.txt": " ".join(SENTENCES[:4])})
    assert "resuming at" in capsys.readouterr().err


def test_a_shorter_partial_does_not_replace_a_longer_one():
    record("a.wav", *SENTENCES)
    rerun_with(ctrl_c, 5, *COMMAND)
    longer = texts()
    assert SENTENCES[4] in longer["a.txt.partial"]
    rerun_with(ctrl_c, 1, *COMMAND, "--numerals")
    assert texts() == longer


@pytest.mark.parametrize("is_second", [True, False])
def test_ctrl_c_does_not_cut_a_save_short(monkeypatch, is_second):
    def press():
        signal.raise_signal(signal.SIGINT)

    def write(*given, **named):
        press()
        write_whole(*given, **named)

    record("a.wav", *SENTENCES[:3])
    monkeypatch.setattr(reruns, "write_whole", write)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert rerun_with(press, int(is_second), *COMMAND, "-f", "txt,srt") is None
    finally:
        signal.signal(signal.SIGINT, before)
    assert sorted(texts()) == [name + ".partial" * is_second for name in ("a.srt", "a.txt")]


@posix_only
def test_a_batch_outlives_its_terminal():
    record("b.wav", *SENTENCES)
    lock = OutputLock(Path("out/a"))  # So that it cannot end before its terminal does.
    assert lock.acquire(waits=False)
    terminal, ours = os.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", login, *program("fake-transcribe"), "b.wav", *COMMAND]
    with subprocess.Popen(command, stdin=ours, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(ours)
        shown = b""
        while b"==>" not in shown:
            shown += os.read(terminal, 1000)
        os.close(terminal)
        assert not Path("out/a.txt").exists()
        lock.release()
        assert process.wait(60) == 0
    assert texts() == {"a.txt": FIRST, "b.txt": " ".join(SENTENCES)}


@posix_only
def test_overwriting_keeps_the_mode_and_the_link():
    (real := Path("real.txt")).write_text("old")
    real.chmod(0o600)
    Path("link.txt").symlink_to(real)
    rerun("a.wav", "-O", "link.txt", "--overwrite")
    assert (Path("link.txt").is_symlink(), real.read_text().strip()) == (True, FIRST)
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert sorted(os.listdir()) == ["a.wav", "link.txt", "real.txt"]


@posix_only
def test_what_takes_a_private_outputs_place_is_private_too():
    rerun(*COMMAND)
    os.chmod("out/a.txt", 0o600)
    record("a.wav", *SENTENCES[1:5])
    rerun_with(ctrl_c, 2, *COMMAND)
    for path in ("out/a.txt.partial", "out/.asr-runtime/a.resume"):
        assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
    rerun(*COMMAND)
    assert stat.S_IMODE(os.stat("out/a.txt").st_mode) == 0o600


@pytest.mark.parametrize(("flags", "status"), [(["-o", "out"], 0), (["-O", "out/a.txt"], 1)])
def test_a_file_that_appears_during_the_run_stays(flags, status):
    assert rerun_with(lambda: Path("out/a.txt").write_text("mine"), 1, "a.wav", *flags) == status
    assert texts() == {"a.txt": "mine", "a.new.txt": FIRST}


@pytest.mark.parametrize("has_links", [True, False])
def test_a_name_is_claimed_only_if_it_is_free(monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    write_whole(Path("out/a.txt"), "first", replaces=False)
    with pytest.raises(NameTaken):
        write_whole(Path("out/a.txt"), "second", replaces=False)
    assert (os.listdir("out"), texts()) == (["a.txt"], {"a.txt": "first"})


def test_a_folder_that_is_copied_with_its_records_is_not_redone(monkeypatch):
    rerun(*COMMAND)
    shutil.copytree("out", "moved/out")
    shutil.copy("a.wav", "moved")
    monkeypatch.setattr(ModelChoice, "open", None)
    assert rerun("moved/a.wav", "-o", "moved/out") == 0
