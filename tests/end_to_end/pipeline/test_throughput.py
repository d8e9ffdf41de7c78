"""Real models under a backlog."""

import gc
import shutil
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from helpers.audio import SAMPLE, noise
from helpers.backlogs import wait_for_workers, with_backlog
from helpers.models import model_of
from helpers.needs import moonshine_folder
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS, SENTENCES, say, sentences

from asr_runtime import Recognizer
from asr_runtime.models.seq2seq.batch import Seq2SeqBatch
from asr_runtime.pipeline.transcriber import Resumable


def outline(result):
    segments = [(s.text, s.start, s.end, s.doubtful) for s in result.segments]
    return segments, result.language, result.warnings


@pytest.mark.parametrize("fate", ["removed", "replaced"])
def test_a_running_model_does_not_depend_on_its_folder(graphs, sample, tmp_path, fate):
    folder = shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], tmp_path / "bundle")
    recognizer = Recognizer(folder, threads=2)
    folder.rename(tmp_path / "elsewhere")
    if fate == "replaced":
        shutil.copytree(graphs("random-moonshine", "cpu", "int8")["model"], folder)
    assert {words(r) for r in with_backlog(recognizer, [sample] * 12)} == {SAMPLE_WORDS}


def test_a_short_call_does_not_wait_for_a_long_one(sample):
    pair = Recognizer("whisper-tiny", threads=2)
    seen, under_way = [], threading.Event()

    def progress(done, total):
        seen.append(done / total)
        if done > 30:
            under_way.set()

    audio = np.tile(sentences(12)[0], 10)
    long = threading.Thread(target=lambda: pair.transcribe(audio, progress=progress))
    long.start()
    assert under_way.wait(120)
    assert words(pair.transcribe(sample)) == SAMPLE_WORDS
    assert seen[-1] < 0.7
    long.join()


def test_a_thread_that_outlives_the_main_one_can_transcribe():
    script = f"""
import threading
from asr_runtime import Recognizer
recognizer = Recognizer("whisper-tiny")
def late():
    threading.main_thread().join()
    print(recognizer.transcribe({str(SAMPLE)!r}))
threading.Thread(target=late).start()
"""
    assert words(subprocess.check_output([sys.executable, "-c", script], text=True)) == SAMPLE_WORDS


@pytest.mark.parametrize("name", ["whisper-tiny", "moonshine"])
def test_float32_results_are_the_same_alone_and_among_others(graphs, monkeypatch, name):
    """In int8 a batch can change the rounding; test_engines.py bounds by how much."""
    recognizer, sizes, step = Recognizer(**graphs(name, "cpu"), threads=2), [], Seq2SeqBatch.step
    clips = [say(text, pace) for text in SENTENCES for pace in (1, 1.2)]
    clips[3:3] = [noise(2, 0.1), np.zeros(0), clips[0][:8000]]
    alone = [outline(recognizer.transcribe(clip)) for clip in clips]
    monkeypatch.setattr(Seq2SeqBatch, "step", lambda b: sizes.append(len(b.rows)) or step(b))
    assert [outline(result) for result in recognizer.transcribe_many(clips)] == alone
    assert max(sizes) == 3


def test_the_weights_are_held_once_when_the_threads_change(sample):
    recognizer = Recognizer("whisper-tiny", threads=2)

    def threads():
        graphs = model_of(recognizer).engine.graphs
        return {graph.native.get_session_options().intra_op_num_threads for graph in graphs}

    first = weakref.ref(model_of(recognizer).engine.graphs.encoder)
    gc.disable()
    try:
        assert {words(r) for r in with_backlog(recognizer, [sample] * 24)} == {SAMPLE_WORDS}
        assert (first(), threads()) == (None, {1})
    finally:
        gc.enable()
    for _ in range(3):
        wait_for_workers()
        recognizer.transcribe(sample)
    assert threads() == {2}


@pytest.mark.parametrize("is_resumable", [False, True])
def test_a_batch_leaves_no_weights_for_the_collector(sample, monkeypatch, request, is_resumable):
    recognizer, sizes, step = Recognizer("whisper-tiny", threads=1), [], Seq2SeqBatch.step
    monkeypatch.setattr(Seq2SeqBatch, "step", lambda b: sizes.append(len(b.rows)) or step(b))
    encoder = weakref.ref(model_of(recognizer).engine.graphs.encoder)
    gc.disable()
    request.addfinalizer(gc.enable)
    clips = [Resumable(sample, {}) if is_resumable else sample for _ in range(8)]
    assert {words(result) for result in with_backlog(recognizer, clips)} == {SAMPLE_WORDS}
    wait_for_workers()
    recognizer.close()
    assert (max(sizes) > 1, encoder()) == (True, None)


GROWTH_SCRIPT = """
import gc, sys
import numpy as np, psutil
from asr_runtime import Recognizer

recognizer, word = Recognizer(sys.argv[1]), np.load(sys.argv[2])

def resident_after(calls):
    for call in range(calls):
        recognizer.transcribe(np.pad(word, (2400, call % 40 * 80)), vad=call % 2)
    gc.collect()
    return psutil.Process().memory_info().rss

warm = resident_after(100)
print(resident_after(1000) - warm)
"""


def test_memory_is_flat_over_1000_calls(tmp_path):
    """In a process of its own, since other tests' models leave the heap in any state."""
    np.save(tmp_path / "word.npy", say("stop."))
    arguments = [moonshine_folder("checkpoint"), tmp_path / "word.npy"]
    assert int(subprocess.check_output([sys.executable, "-c", GROWTH_SCRIPT, *arguments])) < 3e6
