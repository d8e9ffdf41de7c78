"""Live audio without a device: the same blocks give the same events."""

import gc
import json
import signal
import subprocess
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import soxr
from support import (
    RATE,
    SAMPLE_WORDS,
    SENTENCES,
    assert_one_line,
    decode,
    join,
    noise,
    posix_only,
    read,
    read_until,
    run,
    say,
    sentences,
    start,
    wer,
    words,
)

from asr_runtime import AsrError, Partial, Segment
from asr_runtime.decoding.search import search
from asr_runtime.options import Options
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reader import Reader


def play(stream, audio, size=1600):
    """Each event with the time at which it came."""
    timed = []
    for at in range(0, len(audio), size):
        events = stream.feed(audio[at : at + size])
        assert not any(isinstance(event, Partial) for event in events[:-1])
        timed += [((at + size) / RATE, event) for event in events]
    return timed + [(len(audio) / RATE, event) for event in stream.finish()]


def finals(timed):
    return [event for _, event in timed if isinstance(event, Segment)]


def said(timed):
    return words(" ".join(segment.text for segment in finals(timed)))


def pcm(audio):
    return (audio * 2**15).astype("<i2").tobytes()


def test_partials_grow_into_finals_at_each_pause(recognizer):
    audio, spoken = sentences(3, gap=1)
    timed = play(recognizer.stream(word_timestamps=True), audio, 512)
    arrivals = [(at, event) for at, event in timed if isinstance(event, Segment)]
    for (at, segment), (text, begin, end) in zip(arrivals, spoken, strict=True):
        assert (words(segment.text), segment.ends_utterance) == (words(text), True)
        assert (segment.start, segment.end) == pytest.approx((begin, end), abs=0.2)
        assert "".join(word.text for word in segment.words) == segment.text
        assert at - end == pytest.approx(0.5, abs=0.1)

    assert len(timed) - 3 >= 2.5 * sum(end - begin for _, begin, end in spoken)
    for (_, before), (_, after) in pairwise(timed):
        if isinstance(before, Partial) and isinstance(after, Partial):
            assert after.stable.startswith(before.stable)
            assert not after.stable or after.tentative[:1] in ("", " ")
        elif isinstance(before, Partial):
            assert words(before.stable + before.tentative) == words(after.text)
    assert max(len(e.stable.split()) for _, e in timed if isinstance(e, Partial)) >= 3


@pytest.mark.parametrize("seed", range(4))
def test_finals_do_not_depend_on_block_size(moonshine, speech, seed):
    random = np.random.default_rng(seed)
    clips = speech.clips("chapters")[20 * seed :][:2]
    rate = [16_000, 44_100][seed % 2]
    audio = soxr.resample(join(*(read(clip.path) for clip in clips))[: 16 * RATE], RATE, rate)
    results = []
    for cuts in (0, 7, 400):
        stream = moonshine.stream(sample_rate=rate, word_timestamps=True)
        blocks = np.split(audio, np.sort(random.integers(len(audio), size=cuts)))
        events = [event for block in blocks for event in stream.feed(block)] + stream.finish()
        results.append([event for event in events if isinstance(event, Segment)])
    assert results[0]
    assert results[0] == results[1] == results[2]


def test_streams_share_a_recognizer_and_repeat_exactly(moonshine):
    clips = [say(text) for text in SENTENCES[:3]]
    alone = [play(moonshine.stream(), clip) for clip in clips]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda clip: play(moonshine.stream(), clip), clips)) == alone


@pytest.mark.parametrize("size", [160, 1279, 8000])
def test_finish_loses_nothing_and_the_stream_goes_on(moonshine, size):
    stream, audio = moonshine.stream(), say(SENTENCES[0])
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
def test_any_layout_at_a_device_rate(moonshine, sample, blocks):
    stream = moonshine.stream(sample_rate=44_100)
    events = [
        e for block in blocks(soxr.resample(sample, RATE, 44_100)) for e in stream.feed(block)
    ]
    assert said((0, event) for event in events + stream.finish()) == SAMPLE_WORDS
    assert stream.seconds == pytest.approx(len(sample) / RATE, abs=0.001)


def test_push_to_talk_ends_only_on_finish(moonshine):
    audio, spoken = sentences(2, gap=20)
    timed = play(moonshine.stream(pause=None), audio, RATE)
    assert said(timed) == words(" ".join(text for text, _, _ in spoken))
    assert [segment.ends_utterance for segment in finals(timed)] == [False, False, True]


def test_speech_without_pauses_is_finalised_piece_by_piece(moonshine):
    audio, spoken = sentences(70, gap=0.05)
    stream = moonshine.stream()
    assert stream.feed(noise(45, 0.02)) == []
    timed = play(stream, audio, 2 * RATE)
    assert wer([" ".join(text for text, _, _ in spoken)], [said(timed)]) < 4
    assert max(45 + at - event.start for at, event in timed) < 18
    assert [segment.ends_utterance for segment in finals(timed)][:-1].count(True) == 0
    assert all(a.end <= b.start for a, b in pairwise(finals(timed)))


def test_old_audio_is_let_go(moonshine, sample):
    stream = moonshine.stream(pause=None)
    stream.feed(sample)
    held = weakref.ref(stream._cutter._samples)
    for _ in range(60):
        stream.feed(noise(1, 1e-3))
    gc.collect()
    assert held() is None
    assert len(stream._cutter._samples) < RATE


def test_partials_that_come_to_nothing_end_in_an_empty_segment(moonshine, sample, monkeypatch):
    stream = moonshine.stream()
    assert isinstance(stream.feed(sample[:RATE])[0], Partial)
    monkeypatch.setattr("asr_runtime.pipeline.no_speech.cannot_be_speech", lambda span: True)
    (segment,) = stream.finish()
    assert (segment.text, segment.ends_utterance) == ("", True)


def test_the_final_is_decoded_during_the_pause(moonshine, monkeypatch):
    stream = moonshine.stream()
    stream.feed(join(say(SENTENCES[0]), 0.35))
    monkeypatch.setattr(Reader, "hear", None)
    (segment,) = stream.feed(join(0.4))
    assert words(segment.text) == words(SENTENCES[0])


def test_an_interrupted_feed_loses_nothing(moonshine, sample, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    stream = moonshine.stream()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Reader, "read", interrupt)
        stream.feed(join(sample, 1))
    assert words(stream.finish()[0].text) == SAMPLE_WORDS


@pytest.mark.parametrize("adapter", ["cpu", "portable", "growing"])
def test_a_draft_saves_calls_and_changes_nothing(load, sample, adapter):
    model = load("moonshine", adapter)
    tokens, rules = decode(model, sample).tokens, Plan(model, Options()).rules(3)
    for draft, most_steps in (
        (tokens, 0),
        ((*tokens, 5, 6), 0),
        ((*tokens[:-3], 999, 5), 3),
        ((9,), 99),
    ):
        steps = []
        with model.engine.start(model.family.window(sample, exact=True), 1) as decoder:
            found = search(decoder, [1], rules, 1, lambda steps=steps: steps.append(1), draft)
        assert found.tokens == tokens
        assert len(steps) <= most_steps


def test_language_and_hotwords_apply(base, speech):
    german = read(speech.folder / "multilingual/fleurs-de-004.ogg")
    timed = play(base.stream(), join(german, 1, say("Okay.")), 8000)
    assert {segment.language for segment in finals(timed)} == {"de"}
    timed = play(base.stream(hotwords="Kathryn"), say("We met Katherine at the station."), 8000)
    assert "kathryn" in said(timed)


def test_wrong_settings_and_samples(moonshine):
    for keywords in ({"pause": 0}, {"pause": "long"}, {"sample_rate": 16}):
        with pytest.raises(AsrError, match=next(iter(keywords))):
            moonshine.stream(**keywords)
    with pytest.raises(AsrError, match="NaN"):
        moonshine.stream().feed(np.full(99, np.nan))


def test_the_command_reads_pcm(tiny):
    audio, spoken = sentences(2, gap=1)
    command = ("transcribe", "--live", "--sample-rate", 8000, "-", "-m", "whisper-tiny", "-l", "en")
    data = pcm(soxr.resample(audio, RATE, 8000)) + b"\0"
    done = run(*command, input=data)
    assert (done.returncode, done.stderr) == (0, "")
    assert [words(line) for line in done.stdout.splitlines()] == [words(t) for t, _, _ in spoken]
    done = run(
        *command, "-f", "jsonl", input=pcm(soxr.resample(say(SENTENCES[0], 0.5), RATE, 8000))
    )
    kinds = [json.loads(line)["type"] for line in done.stdout.splitlines()]
    assert (kinds[0], kinds[-1]) == ("partial", "segment")
    assert_one_line(run("transcribe", "--live", "a.wav"), 2, "standard input")


@posix_only
def test_ctrl_c_flushes_the_last_words_and_writes_the_files(tiny, tmp_path):
    command = ("transcribe", "--live", "-", "-m", "whisper-tiny", "-f", "txt,srt", "-o", tmp_path)
    with start(*command, stdin=subprocess.PIPE) as process:
        process.stdin.write(pcm(join(say(SENTENCES[0]), 1)))
        process.stdin.flush()
        read_until(process, b"morning")
        process.stdin.write(pcm(say(SENTENCES[1])))
        process.stdin.flush()
        wait_until_drained(process.stdin)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert words(next(tmp_path.glob("live-*.txt")).read_text()) == words(" ".join(SENTENCES[:2]))
    assert next(tmp_path.glob("live-*.srt")).read_text().count("-->") == 2


def wait_until_drained(pipe):
    import fcntl
    import termios

    while any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):
        time.sleep(0.05)
