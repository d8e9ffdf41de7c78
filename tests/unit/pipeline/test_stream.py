"""Live audio without a device: the same blocks give the same events."""

import json
import os
import subprocess
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, join, noise, pcm
from helpers.backlogs import with_backlog
from helpers.commands import assert_one_line, read_until, run, send, start
from helpers.fake import SAMPLE_WORDS, SENTENCES, say, sentences
from helpers.scoring import wer, words
from helpers.streams import assert_partials_grow_into_finals, finals, play, said

from asr_runtime import AsrError, Partial, Segment
from asr_runtime.pipeline.live.settling import Guess, count_settled
from asr_runtime.text.words import TimedWord


def test_partials_grow_into_finals_at_each_pause(fake):
    assert_partials_grow_into_finals(fake, *sentences(3, gap=1))


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_finals_do_not_depend_on_block_size(fake, rate):
    random, results = np.random.default_rng(rate), []
    audio = soxr.resample(join(sentences(4, gap=0.1)[0], sentences(2)[0]), RATE, rate)
    for cuts in (0, 7, 400):
        stream = fake.stream(sample_rate=rate, word_timestamps=True)
        blocks = np.split(audio, np.sort(random.integers(len(audio), size=cuts)))
        events = [event for block in blocks for event in stream.feed(block)] + stream.finish()
        results.append([event for event in events if isinstance(event, Segment)])
    assert len(results[0]) >= 3
    assert results[0] == results[1] == results[2]


def test_streams_share_a_recognizer_and_repeat_exactly(fake):
    clips = [say(text) for text in SENTENCES[:3]]
    alone = [play(fake.stream(), clip) for clip in clips]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda clip: play(fake.stream(), clip), clips)) == alone


@pytest.mark.parametrize("size", [160, 1279, 8000])
def test_finish_loses_nothing_and_the_stream_goes_on(fake, size):
    stream, audio = fake.stream(), say(SENTENCES[0])
    assert said(play(stream, audio, size)) == words(SENTENCES[0])
    assert stream.finish() == []
    (second,) = finals(play(stream, audio, size))
    assert words(second.text) == words(SENTENCES[0])
    assert second.start == pytest.approx(len(audio) / RATE, abs=0.1)


@pytest.mark.parametrize(
    "blocks",
    [
        lambda x: np.array_split(np.stack([0 * x, x], axis=1), len(x) // 441),
        lambda x: np.array_split(np.stack([x, -x]), 90, axis=1),
        lambda x: np.split(np.stack([x, x], axis=1), [0, 1, 2, 500, 501]),
        lambda x: np.array_split((x * 2**15).astype(np.int16), 90),
        lambda x: np.array_split(x * 2**15, 90),
        lambda x: [pcm(x)[at : at + 4001] for at in range(0, 2 * len(x), 4001)],
    ],
    ids=["right only", "channels first", "one frame", "int16", "floats at 32768", "odd bytes"],
)
def test_any_layout_at_a_device_rate(fake, sample, blocks):
    stream = fake.stream(sample_rate=44_100)
    events = [
        e for block in blocks(soxr.resample(sample, RATE, 44_100)) for e in stream.feed(block)
    ]
    assert said((0, event) for event in events + stream.finish()) == SAMPLE_WORDS
    assert stream.seconds == pytest.approx(len(sample) / RATE, abs=0.001)


def test_push_to_talk_ends_only_on_finish(fake):
    audio, spoken = sentences(2, gap=20)
    timed = play(fake.stream(pause=None), audio, RATE)
    assert said(timed) == words(" ".join(text for text, _, _ in spoken))
    *earlier, last = (segment.ends_utterance for segment in finals(timed))
    assert (any(earlier), last) == (False, True)


@pytest.mark.parametrize("gap", [0.1, 0.7, 3])
def test_push_to_talk_gives_the_segments_of_the_file(fake, gap):
    audio = sentences(9, gap=gap)[0]
    live = finals(play(fake.stream(pause=None, word_timestamps=True), audio, 4000))
    whole = fake.transcribe(audio, word_timestamps=True).segments
    assert [(s.text, s.words) for s in live if s.text] == [(s.text, s.words) for s in whole]


@pytest.mark.parametrize("gap", [0.3, 0.8, 1.3])
def test_in_a_file_a_pause_ends_an_utterance_by_its_length_wherever_it_is_cut(fake, gap):
    *segments, _ = fake.transcribe(sentences(14, gap=gap)[0]).segments
    assert [segment.ends_utterance for segment in segments] == [gap > 0.5] * 13


@pytest.mark.parametrize("pause", [0.5, None])
def test_without_partials_the_finals_are_the_same_and_nothing_else_is_decoded(fake, model, pause):
    audio = sentences(3, gap=1)[0]
    usual = [segment for segment in finals(play(fake.stream(pause=pause), audio)) if segment.text]
    model.calls.clear()
    assert [event for _, event in play(fake.stream(pause=pause, partials=False), audio)] == usual
    assert len(model.calls) <= 3


def test_a_partial_hears_a_bounded_window_however_long_the_utterance(fake, model):
    model.spoil = lambda attempt, call: replace(
        attempt, words=tuple(word._replace(certainty=0.3) for word in attempt.words)
    )
    stream = fake.stream(pause=None)
    events = [
        e
        for block in np.array_split(say(SENTENCES[0][:-1] + " fox dog" * 14), 99)
        for e in stream.feed(block)
    ]
    assert len(events[-1].tentative.split()) > 30
    assert max(call.seconds for call in model.calls) < 6 < stream.seconds / 2


@pytest.mark.parametrize(
    ("lag", "certainty", "agreeing", "settles"),
    [
        (0.4, 0.99, 3, True),
        (0.2, 0.99, 9, False),
        (0.4, 0.99, 2, False),
        (0.4, 0.85, 3, False),
        (1.0, 0.85, 3, True),
        (9.0, 0.75, 9, False),
    ],
)
def test_a_word_settles_by_its_lag_certainty_and_agreement(lag, certainty, agreeing, settles):
    guess = Guess(TimedWord(" word", (), certainty, (), 0.0, 10 - lag), agreeing)
    sure = Guess(TimedWord(" sure", (), 1.0, (), 0.0, 1.0), 9)
    assert count_settled([sure, guess, sure], 10, 0.8, is_paused=False) == (3 if settles else 1)


def test_files_beside_an_open_stream_never_reload_the_model(fake, model, sample):
    with fake.stream(partials=False) as stream:
        for _ in range(2):
            with_backlog(fake, [sample] * 12)
            play(stream, sentences(4)[0], RATE)
    assert model.loads == []
    with_backlog(fake, [sample] * 12)
    assert model.loads == [1]


def test_a_file_waits_while_live_audio_is_decoded(fake, model, sample, monkeypatch):
    monkeypatch.setattr("asr_runtime.pipeline.running.priority.LONGEST_WAIT", 600)
    stream, order = fake.stream(partials=False), []

    def during_the_final(attempt, call):
        order.append(threading.current_thread() is threading.main_thread())
        if order == [True]:
            upload.start()
            upload.join(1)
            order.append(True)
        return attempt

    upload, model.spoil = threading.Thread(target=fake.transcribe, args=[sample]), during_the_final
    stream.feed(join(sample, 1))
    upload.join()
    assert order == [True, True, False]


def test_speech_without_pauses_is_finalised_piece_by_piece(fake):
    audio, spoken = sentences(30, gap=0.1)
    stream = fake.stream()
    assert stream.feed(noise(45, 0.02)) == []
    timed = play(stream, audio, 2 * RATE)
    assert wer([" ".join(text for text, _, _ in spoken)], [said(timed)]) < 4
    assert max(45 + at - event.start for at, event in timed) < 18
    assert [segment.ends_utterance for segment in finals(timed)][:-1].count(True) == 0
    assert all(a.end <= b.start for a, b in pairwise(finals(timed)))


@pytest.mark.parametrize("pause", [0.5, None])
def test_old_audio_is_let_go(fake, model, sample, pause):
    stream, block = fake.stream(pause=pause), join(sample, noise(7, 1e-3))
    stream.feed(join(block, block))  # What is imported for a second final is not counted.
    tracemalloc.start()
    for _ in range(8):
        stream.feed(block)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 3 * block.nbytes
    assert model.leases == []


def test_partials_that_come_to_nothing_end_in_an_empty_segment(fake, model, sample):
    stream = fake.stream()
    assert isinstance(stream.feed(sample[:RATE])[0], Partial)
    model.spoil = lambda attempt, call: replace(attempt, words=())
    (segment,) = stream.finish()
    assert (segment.text, segment.ends_utterance) == ("", True)


def test_stable_words_go_back_to_the_model_and_a_doubted_one_never_settles(fake, model, sample):
    def doubt(attempt, call):
        judged = (w._replace(certainty=0.6 if "fox" in w.text else 0.9) for w in attempt.words)
        return replace(attempt, words=tuple(judged))

    model.spoil = doubt
    timed = play(fake.stream(beam_size=2, prompt="Foxes."), join(sample, sample))
    assert max(e.stable for _, e in timed if isinstance(e, Partial)) == "Quick brown"
    *partials, final = (call.request for call in model.calls)
    assert [" Quick", " brown"] in ([word.text for word in request.prefix] for request in partials)
    assert {(request.beam_size, request.prompt) for request in partials if request.draft} == {
        (1, "")
    }
    assert (final.beam_size, final.prompt, final.prefix) == (2, "Foxes.", ())


def test_the_final_is_decoded_during_the_pause(fake, model):
    stream = fake.stream()
    stream.feed(join(say(SENTENCES[0]), 0.35))
    model.calls.clear()
    (segment,) = stream.feed(join(0.4))
    assert (segment.text, model.calls) == (SENTENCES[0], [])


def test_an_interrupted_feed_loses_nothing(fake, model, sample, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    stream = fake.stream()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(model, "spoil", interrupt)
        stream.feed(join(sample, 1))
    assert words(stream.finish()[0].text) == SAMPLE_WORDS


def test_wrong_settings_and_samples(fake):
    for keywords in ({"pause": 0}, {"pause": "long"}, {"sample_rate": 16}):
        with pytest.raises(AsrError, match=next(iter(keywords))):
            fake.stream(**keywords)
    with pytest.raises(AsrError, match="NaN"):
        fake.stream().feed(np.full(99, np.nan))


def test_the_command_reads_pcm():
    audio, spoken = sentences(2, gap=1)
    command = ("fake-transcribe", "--live", "--sample-rate", 8000, "-", "-l", "en")
    data = pcm(soxr.resample(audio, RATE, 8000)) + b"\0"
    done = run(*command, input=data)
    assert (done.returncode, done.stderr) == (0, "")
    assert [words(line) for line in done.stdout.splitlines()] == [words(t) for t, _, _ in spoken]
    done = run(
        *command,
        "-f",
        "jsonl",
        input=pcm(soxr.resample(join(*map(say, SENTENCES[:2])), RATE, 8000)),
    )
    kinds = [json.loads(line)["type"] for line in done.stdout.splitlines()]
    assert (kinds[0], kinds[-1]) == ("partial", "segment")
    assert_one_line(run("fake-transcribe", "--live", "a.wav"), 2, "standard input")


def test_ctrl_c_flushes_the_last_words_and_writes_the_files(tmp_path):
    command = ("fake-transcribe", "--live", "-", "--pause", 2, "-f", "txt,srt", "-o", tmp_path)
    with start(*command, stdin=subprocess.PIPE) as process:
        process.stdin.write(pcm(join(say(SENTENCES[0]), 2.5)))
        process.stdin.flush()
        read_until(process, b"fox.")
        # The last read may still be on its way at Ctrl-C, so it is one of silence.
        process.stdin.write(pcm(join(say(SENTENCES[1]), 0.6)))
        process.stdin.flush()
        wait_until_drained(process.stdin)
        send(process, "SIGINT")
        assert process.wait(60) == 130
    assert words(next(tmp_path.glob("live-*.txt")).read_text()) == words(" ".join(SENTENCES[:2]))
    assert next(tmp_path.glob("live-*.srt")).read_text().count("-->") == 2


def wait_until_drained(pipe):
    if os.name == "nt":
        os.fsync(pipe.fileno())  # FlushFileBuffers waits for a pipe's reader.
        return
    import fcntl
    import termios

    while any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):
        time.sleep(0.05)


def test_the_live_flags_are_checked_only_for_live_audio():
    done = run("fake-transcribe", "--live", "--sample-rate", 16, "-", input=b"")
    assert done.returncode == 2 and done.stderr.startswith("error: --sample-rate must be")
    done = run("fake-transcribe", "--sample-rate", 16, "--pause", 0, "missing.wav")
    assert "no such file" in done.stderr
