"""Workers, batches and reading ahead change when a result comes, and never what it is."""

import gc
import io
import shutil
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from serving import wav
from support import RATE, SAMPLE, SAMPLE_WORDS, moonshine_folder, noise, read, sentences, words
from support import window as window_of

from asr_runtime import AsrError, Recognizer
from asr_runtime.engine.in_place import InPlaceBatch
from asr_runtime.pipeline.worker import Worker


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes, advance = [], InPlaceBatch.advance

    def spy(self, tokens, lengths):
        sizes.append(len(tokens))
        return advance(self, tokens, lengths)

    monkeypatch.setattr(InPlaceBatch, "advance", spy)
    return sizes


@pytest.fixture
def pair():
    return Recognizer(moonshine_folder("checkpoint"), threads=2)


def outline(result):
    segments = [(s.text, s.start, s.end, s.doubtful) for s in result.segments]
    return segments, result.language, result.warnings


@pytest.mark.parametrize("name", ["whisper-tiny", "moonshine"])
@pytest.mark.parametrize(("target", "precision"), [("cpu", "int8"), ("cuda", "float32")])
def test_a_row_scores_the_same_in_a_batch(load, sample, name, target, precision):
    model = load(name, target, precision)
    windows = [window_of(model, sample[: n * RATE // 2]) for n in (5, 2, 4)]
    openings = [[model.family.start_token, *range(400, 400 + row)] for row in range(3)]
    expected = []
    for window, opening in zip(windows, openings, strict=True):
        with model.engine.start(window, 1) as decoder:
            decoder.advance([opening])
            expected.append([decoder.advance([[t]]).copy() for t in (300, 301, 302)])

    with model.engine.start_batch() as batch:
        for row, (window, opening) in enumerate(zip(windows, openings, strict=True)):
            batch.place(row, window)
            batch.alone(row).advance([opening])
        rows = [0, 1, 2]
        for step, leaving in enumerate((0, 1, 0)):
            found = batch.advance([300 + step] * len(rows), [1 + row + step for row in rows])
            for index, row in enumerate(rows):
                ours = found.at(index, len(windows[row].frame_bias))
                np.testing.assert_allclose(ours.logits, expected[row][step].logits, atol=1e-4)
                np.testing.assert_allclose(ours.alignment, expected[row][step].alignment, atol=1e-5)
            batch.leave(leaving, [2 + row + step for row in rows])
            rows[leaving] = rows[-1]
            rows.pop()


@pytest.mark.parametrize("name", ["whisper-tiny", "moonshine"])
def test_results_are_the_same_alone_and_among_others(speech, batch_sizes, name):
    recognizer = Recognizer(
        moonshine_folder("checkpoint") if name == "moonshine" else name, threads=2
    )
    clips = [samples for samples, _ in speech.short(12)]
    clips[3:3] = [noise(2, 0.1), np.zeros(0), clips[0][:8000]]
    clips.append(read(speech.folder / "multilingual/fleurs-de-004.ogg"))
    alone = [outline(recognizer.transcribe(clip)) for clip in clips]
    batch_sizes.clear()
    assert [outline(result) for result in recognizer.transcribe_many(clips)] == alone
    assert max(batch_sizes) == 3


def test_a_backlog_gets_a_worker_for_each_core_and_the_weights_once(pair, sample, monkeypatch):
    crew, begin, engines = pair._model.crew, Worker.begin, {}

    def spy(self, job, **keywords):
        options = self._engine.graphs.encoder.native.get_session_options()
        engines[threading.get_ident()] = options.intra_op_num_threads
        begin(self, job, **keywords)

    monkeypatch.setattr(Worker, "begin", spy)
    first = weakref.ref(crew.engine)
    gc.disable()
    try:
        assert {words(r) for r in pair.transcribe_many([sample] * 24)} == {SAMPLE_WORDS}
        assert first() is None
    finally:
        gc.enable()
    assert list(engines.values()).count(1) >= 2
    for _ in range(8):
        engines.clear()
        pair.transcribe(sample)
    assert list(engines.values()) == [2]


@pytest.mark.parametrize("fate", ["removed", "replaced"])
def test_a_running_model_does_not_depend_on_its_folder(graphs, sample, tmp_path, fate):
    folder = shutil.copytree(graphs("moonshine", "cpu", "int8")["model"], tmp_path / "bundle")
    recognizer = Recognizer(folder, threads=2)
    folder.rename(tmp_path / "elsewhere")
    if fate == "replaced":
        shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], folder)
    assert {words(r) for r in recognizer.transcribe_many([sample] * 12)} == {SAMPLE_WORDS}


def test_inputs_are_taken_on_the_callers_thread_and_not_far_ahead(pair, sample):
    takers = []

    def inputs():
        while len(takers) < 40:
            takers.append(threading.get_ident())
            yield sample
        raise LookupError("the caller's own")

    done = 0
    with pytest.raises(LookupError):
        for _ in pair.transcribe_many(inputs()):
            done += 1
            assert len(takers) <= done + pair._model.crew.appetite
    assert done == 40
    assert set(takers) == {threading.get_ident()}


def test_an_iterator_that_claims_no_length_is_still_read(moonshine, sample):
    class Inputs(map):
        def __len__(self):
            return 0

    results = moonshine.transcribe_many(Inputs(np.copy, [sample] * 2))
    assert [words(result) for result in results] == [SAMPLE_WORDS] * 2


def test_a_short_call_does_not_wait_for_a_long_one(pair, sample):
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


def test_a_failed_batch_reaches_the_caller_and_returns_its_lease(pair, sample, monkeypatch):
    advance = InPlaceBatch.advance
    with monkeypatch.context() as patch:
        patch.setattr(InPlaceBatch, "advance", lambda s, t, n: advance(s, [10**9] * len(t), n))
        with pytest.raises(AsrError, match="failed"):
            list(pair.transcribe_many([sample] * 24))
        for thread in threading.enumerate():
            if thread.name == "asr-runtime-worker":
                thread.join()
    assert {words(r) for r in pair.transcribe_many([sample] * 12)} == {SAMPLE_WORDS}
    assert len(pair._model.engine.batch_pool.idle) <= 2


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


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_file_that_is_closed_while_it_is_read_is_an_error(moonshine, sample):
    class Closing(io.BytesIO):
        def read(self, count):
            if self.tell() > 200_000:
                self.close()
            return super().read(count)

    with pytest.raises(AsrError, match="closed file"):
        moonshine.transcribe(Closing(wav(np.tile(sample, 5))[1]))
