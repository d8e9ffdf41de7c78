"""OpenAI's Realtime transcription, with the official client and the fake model."""

import io
import itertools
import json
import time

import numpy as np
import pytest
import soundfile
import soxr
from helpers.audio import RATE, join, pcm
from helpers.fake import SAMPLE_TEXT, SAMPLE_WORDS, SENTENCES, say, sentences
from helpers.realtime import COMPLETED, DELTA, append, session, transcripts, until
from helpers.scoring import words
from helpers.serving import Server
from websockets.sync.client import connect

from asr_runtime import Segment
from asr_runtime.apps.server.realtime.items import Item
from asr_runtime.apps.server.realtime.settings import SessionSettings


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("realtime"), "-m", "moonshine-tiny") as running:
        yield running
        running.settle()


def test_the_server_finds_the_turns(server):
    audio, spoken = sentences(3, gap=1.2)
    with session(server, turn_detection={"type": "server_vad"}) as connection:
        append(connection, audio)
        events = until(connection, COMPLETED, 3)
    assert transcripts(events) == [text for text, _, _ in spoken]
    previous = None
    by_item = itertools.groupby(events, lambda e: getattr(e, "item_id", None) or e.item.id)
    for (item, turn), (text, start, end) in zip(by_item, spoken, strict=True):
        turn = list(turn)
        started, stopped, committed, _, _ = (event for event in turn if event.type != DELTA)
        assert started.audio_start_ms / 1000 == pytest.approx(start, abs=0.4)
        assert stopped.audio_end_ms / 1000 == pytest.approx(end, abs=0.4)
        assert committed.previous_item_id == previous
        assert words("".join(event.delta for event in turn if event.type == DELTA)) == words(text)
        previous = item


def test_the_client_commits_the_turns(server, sample):
    with session(server, turn_detection=None) as connection:
        for audio in (join(sample, 2, sample), sample, b""):
            append(connection, audio)
            connection.input_audio_buffer.commit()
        events = until(connection, COMPLETED, 3)
    assert transcripts(events) == [f"{SAMPLE_TEXT} {SAMPLE_TEXT}", SAMPLE_TEXT, ""]
    assert not any("speech" in event.type for event in events)


def test_a_commit_ends_a_turn_that_the_server_is_following_and_clear_drops_one(server, sample):
    with session(server) as connection:
        append(connection, sample[:RATE])
        connection.input_audio_buffer.clear()
        until(connection, "input_audio_buffer.cleared")
        append(connection, sample)
        connection.input_audio_buffer.commit()
        assert transcripts(until(connection, COMPLETED)) == [SAMPLE_TEXT]


@pytest.mark.parametrize(("format", "law"), [("audio/pcmu", "ULAW"), ("audio/pcma", "ALAW")])
def test_g711(server, sample, format, law):
    narrow = soxr.resample(join(sample, 1), RATE, 8000)
    soundfile.write(file := io.BytesIO(), narrow, 8000, law, format="RAW")
    with session(server, format={"type": format}) as connection:
        append(connection, file.getvalue())
        assert transcripts(until(connection, COMPLETED)) == [SAMPLE_TEXT]


def test_a_message_of_15_mib(server, sample):
    speech = pcm(soxr.resample(join(sample, 1), RATE, 24_000))
    with session(server) as connection:
        append(connection, speech.rjust(15 * 2**20 * 3 // 4, b"\0"), 2**24)
        assert transcripts(until(connection, COMPLETED)) == [SAMPLE_TEXT]


def test_harmless_settings_are_passed_over(server, sample):
    settings = {
        "noise_reduction": {"type": "near_field"},
        "transcription": {"model": "gpt-4o-mini-transcribe", "prompt": "A talk.", "language": "en"},
        "turn_detection": {"type": "semantic_vad", "eagerness": "high", "create_response": True},
    }
    with session(server, **settings) as connection:
        append(connection, join(sample, 1))
        assert transcripts(until(connection, COMPLETED)) == [SAMPLE_TEXT]


def update(**settings):
    return {"type": "session.update", "session": {"audio": {"input": settings}}}


VAD, SEMANTIC = {"type": "server_vad"}, {"type": "semantic_vad"}


@pytest.mark.parametrize("seconds", [0.05, 0.9, 1.7, 3.1])
@pytest.mark.parametrize(
    ("before", "after"), [(VAD, VAD), (None, VAD), (VAD, SEMANTIC), (VAD, None), (None, None)]
)
def test_an_update_within_a_word_and_a_sample_loses_nothing(server, sample, before, after, seconds):
    data, cut = pcm(soxr.resample(join(sample, 2), RATE, 24_000)), round(seconds * 48_000) | 1
    with session(server, turn_detection=before) as connection:
        append(connection, data[:cut])
        connection.send(update(turn_detection=after, transcription={"keywords": ["fox"]}))
        append(connection, data[cut:])
        if not after:
            connection.input_audio_buffer.commit()
        events = until(connection, COMPLETED)
    assert transcripts(events) == [SAMPLE_TEXT]
    assert words("".join(event.delta for event in events if event.type == DELTA)) == SAMPLE_WORDS
    speech = [event.type.rpartition("_")[2] for event in events if "speech" in event.type]
    assert speech == ["started", "stopped"] or not (speech or after)


def test_semantic_vad_ends_a_complete_sentence_sooner_than_the_pause(server):
    with session(server, turn_detection=SEMANTIC) as connection:
        append(connection, join(say(SENTENCES[0]), 0.45))
        assert transcripts(until(connection, COMPLETED)) == [SENTENCES[0]]


def test_a_turn_that_was_over_before_the_server_began_to_find_them_is_completed(server, sample):
    with session(server, turn_detection=None) as connection:
        append(connection, join(sample, 3))
        connection.send(update(turn_detection=VAD))
        append(connection, join(0.5))
        assert transcripts(until(connection, COMPLETED)) == [SAMPLE_TEXT]


def test_a_clear_within_a_sample_keeps_its_first_byte(server, sample):
    data = pcm(soxr.resample(join(1, sample, 1), RATE, 24_000))
    with session(server) as connection:
        append(connection, data[:4801])
        connection.input_audio_buffer.clear()
        append(connection, data[4801:])
        assert transcripts(until(connection, COMPLETED)) == [SAMPLE_TEXT]


def test_with_cleaning_speech_starts_as_early_and_no_delta_is_verbatim(tmp_path, sample):
    (table := tmp_path / "table.csv").write_text("brown,red")
    with Server(tmp_path, "--no-fillers", "--replace", table) as server, session(server) as live:
        append(live, sample[:RATE])
        until(live, "input_audio_buffer.speech_started")
        for part in np.array_split(join(sample[RATE:], 1), 30):
            append(live, part)
            time.sleep(0.02)  # So that there are partials.
        deltas = [event.delta for event in until(live, COMPLETED) if event.type == DELTA]
    assert "".join(deltas) == SAMPLE_TEXT.replace("brown", "red")


@pytest.mark.parametrize("model", ["gpt-live-transcribe", "gpt-realtime-whisper-2026"])
def test_some_models_names_leave_the_turns_to_the_client_unless_it_asks(model):
    named = {"transcription": {"model": model}}
    assert SessionSettings().with_model(model).pause is None
    assert SessionSettings().updated(update(**named)).pause is None
    asked = SessionSettings().updated(update(**named, turn_detection=SEMANTIC))
    described = asked.updated(update(**named)).described(model)["turn_detection"]
    assert described == {"type": "semantic_vad", "eagerness": "auto"}


@pytest.mark.parametrize(
    ("event", "phrase"),
    [
        ({"type": "response.create"}, "none of 'response.create'"),
        ({"type": "input_audio_buffer.append", "audio": "?"}, "base64"),
        (update(format={"type": "audio/opus"}), "choose from"),
        (update(transcription={"model": "whisper-large-v3"}), "--any-model"),
        (update(transcription={"language": "de"}), "does not know German"),
        (update(turn_detection={"silence_duration_ms": "long"}), "silence_duration_ms"),
        ({"type": "session.update", "session": 3}, "must be an object"),
    ],
)
def test_a_wrong_event_is_explained_and_the_session_goes_on(server, sample, event, phrase):
    with session(server) as connection:
        connection.send({**event, "event_id": "mine"})
        (reply,) = until(connection, "error")
        assert (phrase in reply.error.message, reply.error.event_id) == (True, "mine")
        append(connection, join(sample, 1))
        assert words(transcripts(until(connection, COMPLETED))[0]) == SAMPLE_WORDS


def test_a_browser_gives_its_key_as_a_subprotocol_and_the_beta_names_work(tmp_path):
    offered = ["realtime", "openai-insecure-api-key.k"]
    with (
        Server(tmp_path, "--api-key", "k") as server,
        connect(
            f"ws://127.0.0.1:{server.port}/v1/realtime", subprotocols=offered, proxy=None
        ) as live,
    ):
        live.recv(60)
        settings = {"input_audio_format": "g711_ulaw"}
        live.send(json.dumps({"type": "transcription_session.update", "session": settings}))
        described = json.loads(live.recv(60))["session"]["audio"]["input"]
        assert (live.subprotocol, described["format"]) == ("realtime", {"type": "audio/pcmu"})


@pytest.mark.parametrize(
    ("steps", "sent"),
    [
        (["We met", "We met at", ("We met at noon.",)], "We met at noon."),
        (["We met", ("We met.",), "Then", ("Then left.",)], "We met. Then left."),
        (["We meet", ("We met at noon.",)], "We meet at noon."),
        (["One two three", ("One two",), "three four", ("three four.",)], "One two three four."),
        (["我们", ("我们见面了。",)], "我们见面了。"),
    ],
)
def test_a_word_is_sent_once(steps, sent):
    """A text is a partial's stable part, and one in a tuple is a final."""
    item, events = Item(None, 0), []
    for step in steps:
        if isinstance(step, tuple):
            events += item.add_segment(Segment(start=0, end=1, text=step[0], confidence=1))
        else:
            events += item.add_stable(step)
    assert "".join(event["delta"] for event in events) == sent
