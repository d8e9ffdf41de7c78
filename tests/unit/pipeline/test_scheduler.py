"""Workers, batches and reading ahead change when a result comes, and never what it is."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers.audio import join, noise
from helpers.backlogs import wait_for_workers, with_backlog
from helpers.fake import SAMPLE_TEXT, SAMPLE_WORDS, SENTENCES, FakeBatch, FakeSpan, say, sentences
from helpers.scoring import words

from asr_runtime import AsrError, Recognizer
from asr_runtime.errors import ModelError


def test_results_are_the_same_alone_in_a_batch_and_from_threads(fake, model):
    clips = [say(text) for text in SENTENCES * 3]
    clips[3:3] = [noise(2, 0.1), np.zeros(0), say("brown dog"), sentences(9)[0]]
    alone = [fake.transcribe(clip, word_timestamps=True) for clip in clips]
    assert with_backlog(fake, clips, word_timestamps=True) == alone
    assert max(model.batch_sizes) > 1
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(partial(fake.transcribe, word_timestamps=True), clips)) == alone


def test_a_backlog_gets_single_threaded_workers_and_lone_spans_every_core(fake, model, sample):
    fake.transcribe(sample)
    assert model.loads == []
    assert len(with_backlog(fake, [sample] * 12)) == 12
    assert model.loads == [1]
    for _ in range(3):
        wait_for_workers()
        fake.transcribe(sample)
    assert model.loads == [1, 2]


def test_a_model_that_is_slow_to_load_is_narrowed_only_for_a_long_backlog(fake, model, sample):
    model.info = replace(model.info, seconds_before_reload=60)
    recognizer = Recognizer("whisper-base")
    for count, loads in ((12, []), (12, []), (40, [1])):
        assert len(with_backlog(recognizer, [sample] * count)) == count
        assert model.loads == loads


def test_a_failed_reload_reaches_the_caller_and_the_next_call_tries_again(fake, model, sample):
    def fail(threads):
        raise ModelError("out of memory")

    model.load = fail
    with pytest.raises(ModelError, match="out of memory"):
        with_backlog(fake, [sample] * 12)
    wait_for_workers()
    del model.load
    assert (fake.transcribe(sample).text, len(model.loads)) == (SAMPLE_TEXT, 1)


def test_a_model_whose_files_have_changed_runs_as_it_was_loaded(fake, model, sample, caplog):
    model.are_unchanged = False
    assert {result.text for result in with_backlog(fake, [sample] * 12)} == {SAMPLE_TEXT}
    assert (model.loads, caplog.text.count("have changed")) == ([], 1)


def test_only_workers_call_the_model_for_a_file(fake, model):
    def spoil(attempt, call):
        threads.add(threading.current_thread().name)
        *others, last = attempt.words  # Every sentence seems to go on, so every cut is mended.
        return replace(attempt, words=(*others, last._replace(logprobs=(-2,))))

    threads, model.spoil = set(), spoil
    model.language_of = lambda words: {"de": 0.6, "en": 0.4} if len(words) < 3 else {"en": 1.0}
    result = fake.transcribe(
        join(say(SENTENCES[0]), 2, say("Lazy dog."), 2, sentences(2, gap=2)[0])
    )
    assert {segment.language for segment in result.segments} == {"en"}
    assert len(model.calls) > 5, "four spans, one of them in two languages, and their cuts"
    assert threads == {"asr-runtime-worker"}


@pytest.mark.parametrize("stage", ["encode", "step", "begin"])
def test_a_failed_batch_reaches_the_caller_and_returns_its_leases(
    fake, model, sample, monkeypatch, stage
):
    def fail(*arguments, **keywords):
        raise AsrError("it failed")

    with monkeypatch.context() as patch:
        patch.setattr(FakeSpan if stage == "begin" else FakeBatch, stage, fail)
        with pytest.raises(AsrError, match="it failed"):
            with_backlog(fake, [sample] * 24)
        wait_for_workers()
    assert model.leases == []
    assert {result.text for result in fake.transcribe_many([sample] * 6)} == {SAMPLE_TEXT}


def test_inputs_are_taken_on_the_callers_thread_and_not_far_ahead(fake, sample):
    takers = []

    def inputs():
        while len(takers) < 40:
            takers.append(threading.get_ident())
            yield sample
        raise LookupError("the caller's own")

    done = 0
    with pytest.raises(LookupError):
        for _ in fake.transcribe_many(inputs()):
            done += 1
            assert len(takers) <= done + 8, "four for each core"
    assert done == 40
    assert set(takers) == {threading.get_ident()}


def test_an_iterator_that_claims_no_length_is_still_read(fake, sample):
    class Inputs(map):
        def __len__(self):
            return 0

    results = fake.transcribe_many(Inputs(np.copy, [sample] * 2))
    assert [words(result) for result in results] == [SAMPLE_WORDS] * 2
