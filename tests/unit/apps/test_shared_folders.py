"""Several runs on one output folder, and `--watch`."""

import io
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import pytest
from helpers.commands import send, start, wait_until
from helpers.fake import PLACES, SENTENCES
from helpers.reruns import record, rerun

from asr_runtime import OptionError
from asr_runtime.apps.jobs import watching
from asr_runtime.apps.jobs.locks import OutputLock

PHRASES = [" ".join(words).capitalize() + "." for words in permutations(PLACES, 3)]


@pytest.fixture(autouse=True)
def in_a_new_folder(fake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def texts(folder="out"):
    return {path.name: " ".join(path.read_text().split()) for path in Path(folder).glob("[!.]*.*")}


def test_runs_on_one_folder_share_the_work_and_lose_no_record(model):
    wanted = {f"{number}.txt": text for number, text in enumerate(PHRASES[:16])}
    for name, text in wanted.items():
        record(Path("in", name).with_suffix(".wav"), text)
    with ThreadPoolExecutor() as pool:
        assert [*pool.map(lambda _: rerun("in", "-o", "out"), range(3))] == [0, 0, 0]
    assert (texts(), len(model.calls)) == (wanted, len(wanted))
    for old, new in ("0_", "10", "_1"):
        os.rename(f"in/{old}.wav", f"in/{new}.wav")
    rerun("in", "-o", "out")
    assert (texts()["0.txt"], texts()["1.txt"]) == (PHRASES[1], PHRASES[0])


def test_what_another_run_has_is_put_off_and_done_if_that_run_dies(monkeypatch):
    monkeypatch.setattr(sys, "stderr", shown := io.StringIO())  # capsys can lose a thread's line.
    for name, text in (("a", PHRASES[0]), ("b", PHRASES[1])):
        record(f"in/{name}.wav", text)
    lock = OutputLock(Path("out/a.new"))
    assert lock.acquire(waits=False)
    with ThreadPoolExecutor() as pool:
        try:
            status = pool.submit(rerun, "in", "-o", "out")
            wait_until(lambda: "waiting for another run" in shown.getvalue())
            assert texts() == {"b.txt": PHRASES[1]}
        finally:
            lock.release()
    assert (status.result(), texts()["a.txt"]) == (0, PHRASES[0])


@pytest.fixture
def watcher(monkeypatch):
    """On a clock that moves only at each `tick`, which gives the names that it made ready."""
    clock = [0.0]
    monkeypatch.setattr(watching, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def tick(seconds, *, has_changed=False):
        clock[0] += seconds
        return [Path(item.path).name for item in watcher.look(has_changed=has_changed)]

    watcher = watching.Watcher(["in"])
    watcher.tick = tick
    return watcher


def test_a_file_is_given_once_it_has_stopped_growing_and_again_if_it_changes(watcher):
    for size in range(1, 5):
        Path("in/a.wav").write_bytes(bytes(size))
        assert watcher.tick(4, has_changed=True) == []
    assert [watcher.tick(4), watcher.tick(1), watcher.tick(100)] == [[], ["a.wav"], []]
    Path("in/a.wav").write_bytes(bytes(9))
    assert [watcher.tick(1, has_changed=True), watcher.tick(5)] == [[], ["a.wav"]]


def test_a_download_is_left_until_it_has_its_name(watcher):
    record("in/a.wav", PHRASES[0])
    os.rename("in/a.wav", "in/a.wav.crdownload")
    assert [watcher.tick(0), watcher.tick(100)] == [[], []]


def test_it_seldom_looks_while_idle_but_finds_what_nobody_reported(watcher):
    watcher.tick(0)
    Path("in/a.wav").write_bytes(b"?")
    assert [watcher.tick(20) for _ in range(4)] == [[], [], [], ["a.wav"]]


def test_a_failure_is_tried_again_after_ever_longer_pauses(watcher):
    Path("in/a.wav").write_bytes(b"?")
    minutes = []
    for minute in range(80):
        if watcher.tick(60):
            minutes.append(minute)
            watcher.retry([str(Path("in/a.wav"))])
    assert minutes == [1, 11, 31, 71]


def test_a_file_of_no_concern_that_is_always_written_holds_nothing_up(monkeypatch):
    def write():
        while not is_over.wait(0.05):
            Path("in/.big.wav.Ab12Cd").write_text("as rsync does")

    monkeypatch.setattr(watching, "QUIET", 0)
    Path("in/a.wav").write_bytes(b"?")
    is_over = threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(write)
        try:
            (ready,) = pool.submit(next, iter(watching.Watcher(["in"]))).result(60)
        finally:
            is_over.set()
    assert Path(ready.path).name == "a.wav"


@pytest.mark.parametrize(
    ("arguments", "message"), [(["in"], "add -o"), (["a.wav", "-o", "out"], "takes folders")]
)
def test_watching_needs_two_folders(arguments, message):
    with pytest.raises(OptionError, match=message):
        rerun(*arguments, "--watch")


def test_slow_copies_get_one_whole_transcript_each_though_a_watcher_is_killed():
    def copy(name, texts):
        record(name, *texts)
        data = Path(name).read_bytes()
        with open(f"in/{name}", "wb", buffering=0) as file:
            for first in range(0, len(data), step := len(data) // 5):
                file.write(data[first : first + step])
                time.sleep(0.3)

    def watch():
        return start("fake-transcribe", "in", "-o", "in", "--watch")  # Amid its own outputs.

    Path("in/bad.mp3").write_text("not audio")
    said = {f"{number}.wav": (PHRASES[number], SENTENCES[number]) for number in range(4)}
    copies = [threading.Thread(target=copy, args=each) for each in said.items()]
    wanted = {name.replace("wav", "txt"): " ".join(each) for name, each in said.items()}
    with watch() as first, watch() as second:
        for each in copies[:2]:
            each.start()
        wait_until(lambda: any(Path("in").glob("*.txt")))
        first.kill()
        for each in copies[2:]:
            each.start()
        wait_until(lambda: all(Path("in", name).exists() for name in wanted))
        send(second, "SIGINT")
        assert second.wait(60) == 130
        assert second.stderr.read().count(b"error: cannot read") == 1
    found = [path for path in Path("in").glob("[!.]*") if path.suffix not in (".wav", ".mp3")]
    assert {path.name: " ".join(path.read_text().split()) for path in found} == wanted
