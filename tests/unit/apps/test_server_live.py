"""Live audio into a real server: the WebSocket, and Wyoming."""

import asyncio
import json
import re
import signal
import socket
import time
from unittest.mock import AsyncMock, Mock

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, join, pcm
from helpers.commands import wait_until
from helpers.fake import SAMPLE_WORDS, transcriber_of
from helpers.needs import posix_only
from helpers.scoring import words
from helpers.serving import Server
from starlette.datastructures import QueryParams
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe, Info

from asr_runtime.apps.server import live_route, sockets
from asr_runtime.apps.server.fields import Fields
from asr_runtime.apps.server.service import Service
from asr_runtime.apps.server.settings import Settings
from asr_runtime.apps.server.wyoming_handler import Handler
from asr_runtime.models.hotwords import context_graph
from asr_runtime.options import Options

FINISH = json.dumps({"type": "finish"})


def serve(folder):
    flags = ["--api-key", "k", "--max-streams", 2, "--wyoming", 0]
    return Server(folder, "-m", "moonshine-tiny", *flags)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("live")) as running:
        yield running
        running.settle()


def open_socket(server, query="api_key=k", **settings):
    return connect(f"ws://127.0.0.1:{server.port}/v1/audio/live?{query}", proxy=None, **settings)


def events_until(live, kind):
    events = []
    while not events or events[-1]["type"] != kind:
        events.append(json.loads(live.recv(120)))
    return events


def finals(events):
    return [words(event["text"]) for event in events if event["type"] == "segment"]


def test_pcm_goes_in_and_events_come_out(server, sample):
    data = pcm(soxr.resample(join(sample, 1, sample), RATE, 48_000))
    with open_socket(server, "api_key=k&sample_rate=48000&word_timestamps=true") as live:
        live.send(data[:150_001])
        assert "Quick" in events_until(live, "partial")[0]["tentative"]
        for start in range(150_001, len(data), 3001):  # Odd sizes split samples between messages.
            live.send(data[start : start + 3001])
        live.send(FINISH)
        events = events_until(live, "finished")
        assert finals(events) == [SAMPLE_WORDS] * 2
        assert len(events[-2]["words"]) == 7
        live.send(FINISH)
        assert events_until(live, "finished") == [{"type": "finished"}]


def test_the_socket_takes_the_cleaning_options():
    service = Mock(call=AsyncMock())
    asyncio.run(live_route._stream(Fields(QueryParams("numerals=true&fillers=false")), service))
    asked = service.call.call_args.kwargs
    assert (asked["numerals"], asked["fillers"]) == (True, False)


def test_the_socket_needs_the_key_from_any_origin(server):
    headers = {"Authorization": "Bearer k"}
    with open_socket(server, "", additional_headers=headers, origin="tauri://localhost") as live:
        live.send(FINISH)
        assert events_until(live, "finished")
    for query, origin, status in (
        ("api_key=x", None, 401),
        ("", "https://a.example", 403),
    ):
        with pytest.raises(InvalidStatus) as caught, open_socket(server, query, origin=origin):
            pass
        assert caught.value.response.status_code == status


@pytest.mark.parametrize(
    ("query", "message", "phrase"),
    [
        ("", "not json", "means nothing"),
        ("", "[1]", "means nothing"),
        ("", '{"type": "dance"}', "means nothing"),
        ("sample_rate=7", None, "sample_rate"),
        ("pause=soon", None, "pause must be a number"),
    ],
)
def test_a_wrong_message_or_setting_is_explained(server, query, message, phrase):
    with open_socket(server, f"api_key=k&{query}") as live:
        if message:
            live.send(message)
        assert phrase in events_until(live, "error")[0]["error"]["message"]
        with pytest.raises(ConnectionClosed):
            live.recv(60)
    assert live.close_code == 1008
    server.settle()


def test_streams_are_bounded_and_one_that_vanishes_leaves_its_place_to_the_next(server, sample):
    server.settle()
    with open_socket(server), open_socket(server) as second:
        wait_until(lambda: server.health()["streams"] == 2)
        with open_socket(server) as third:
            assert events_until(third, "error")[0]["error"]["type"] == "rate_limit_error"
        with open_socket(server) as waiting:
            waiting.send(pcm(sample))
            waiting.send(json.dumps({"type": "finish"}))
            second.send(pcm(sample))
            second.socket.shutdown(socket.SHUT_RDWR)
            assert words(events_until(waiting, "segment")[-1]["text"]) == SAMPLE_WORDS
        wait_until(lambda: server.health()["streams"] == 1)


def wyoming(server):
    return AsyncTcpClient("127.0.0.1", int(re.search(r"tcp://\S+:(\d+)", server.log)[1]))


def utterance(samples, rate=RATE, channels=1):
    data = pcm(np.repeat(soxr.resample(samples, RATE, rate), channels))
    chunks = (data[start : start + 2048] for start in range(0, len(data), 2048))
    return [
        Transcribe(language="en").event(),
        AudioStart(rate, 2, channels).event(),
        *(AudioChunk(rate, 2, channels, chunk).event() for chunk in chunks),
        AudioStop().event(),
    ]


def exchange(server, *batches):
    """The reply to each batch of events, all on one connection."""

    async def talk():
        replies = []
        async with wyoming(server) as client:
            for batch in batches:
                for event in batch:
                    await (event() if callable(event) else client.write_event(event))
                replies.append(await asyncio.wait_for(client.read_event(), 120))
        return replies

    return asyncio.run(talk())


def test_home_assistant_finds_the_model_and_gets_its_text(server, sample):
    stereo = utterance(sample, 44_100, 2)
    info, *replies = exchange(server, [Describe().event()], utterance(sample), stereo, stereo[-1:])
    (program,) = Info.from_event(info).asr
    assert (program.installed, program.models[0].languages) == (True, ["en"])
    texts = [words(Transcript.from_event(reply).text) for reply in replies]
    assert texts == [SAMPLE_WORDS, SAMPLE_WORDS, ""]


@pytest.mark.parametrize(
    ("event", "phrase"),
    [
        (Event("audio-start", {}), "malformed"),
        (AudioStart(3, 2, 1).event(), "sample_rate"),
        (AudioChunk(RATE, 2, 1, b"odd").event(), "whole samples"),
    ],
)
def test_a_wrong_wyoming_event_is_explained(server, event, phrase):
    assert phrase in Error.from_event(exchange(server, [event])[0]).text
    server.settle()
    assert re.search("method=WYOMING .*status=400 .*error=invalid_", server.log.splitlines()[-1])


def test_wyomings_names_and_terms_are_hotwords(model, sample):
    asked = Transcribe(transcript_names=["Aiko"], transcript_terms=["hob"]).event()

    async def speak():
        service = Service([transcriber_of(model)], Options(hotwords=("Zed",)), Settings())
        handler = Handler(service, None, Mock(get_extra_info={}.get, drain=AsyncMock()))
        for event in (asked, *utterance(sample)[1:]):
            assert await handler.handle_event(event)

    asyncio.run(speak())
    expected = context_graph(("Aiko", "hob", "Zed"), model.info.vocabulary)
    assert {call.request.hotwords for call in model.calls} == {expected}


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n", b"[]\n", b'{"payload_length": 1e10}\n'])
def test_what_is_not_wyoming_is_hung_up_on(server, data):
    with socket.create_connection(("127.0.0.1", wyoming(server).port), timeout=20) as connection:
        connection.sendall(data)
        assert connection.recv(1) == b""


def test_wyoming_has_the_text_before_the_audio_stops(model, sample, monkeypatch):
    written = []
    monkeypatch.setattr(
        Handler, "write_event", lambda _, event: asyncio.sleep(0, written.append(event))
    )

    async def speak():
        handler = Handler(
            Service([transcriber_of(model)], Options(), Settings()),
            None,
            Mock(get_extra_info={}.get),
        )
        *audio, stop = utterance(join(sample, 0.7))
        for event in audio:
            await handler.handle_event(event)
        await handler._feeder._feeding
        before = len(model.calls)
        await handler.handle_event(stop)
        return before

    assert asyncio.run(speak()) == len(model.calls) > 0
    assert words(Transcript.from_event(written[0]).text) == SAMPLE_WORDS


@posix_only
def test_sigterm_lets_the_last_words_through(tmp_path, sample):
    with serve(tmp_path) as server, open_socket(server) as live:
        live.send(pcm(sample))
        events_until(live, "partial")

        async def terminate():
            wait_until(lambda: server.health()["streams"] == 2)
            server.process.send_signal(signal.SIGTERM)
            assert finals(events_until(live, "segment")) == [SAMPLE_WORDS]

        events = utterance(sample)
        (reply,) = exchange(server, [*events[:9], terminate, *events[9:]])
        assert words(Transcript.from_event(reply).text) == SAMPLE_WORDS
        assert server.process.wait(60) == 0


@posix_only
def test_sigterm_with_an_idle_wyoming_client_ends_quietly(tmp_path):
    async def stay():
        async with wyoming(server) as client:
            await client.write_event(Describe().event())
            assert Info.is_type((await client.read_event()).type)
            server.process.send_signal(signal.SIGTERM)
            assert server.process.wait(60) == 0

    with serve(tmp_path) as server:
        asyncio.run(stay())
        assert "Error" not in server.log


def test_a_stall_while_the_server_stops_is_not_taken_for_the_end_of_the_audio():
    async def receive():
        if not waiting:
            await asyncio.Future()
        for _ in range(8):  # A large message takes several reads.
            await asyncio.sleep(0)
            time.sleep(2 * sockets.GAP_SECONDS)
        return {"type": "websocket.receive", "text": waiting.pop(0)}

    async def texts():
        (service := Mock(settings=Settings(), closing=asyncio.Event())).closing.set()
        return [each["text"] async for each in sockets._messages(Mock(receive=receive), service)]

    waiting = ["one", "two", "three"]
    assert asyncio.run(texts()) == ["one", "two", "three"]


@posix_only
def test_sigterm_takes_the_audio_that_was_already_sent(tmp_path, sample):
    with serve(tmp_path) as server, open_socket(server, max_queue=None) as live:
        for _ in range(24):  # More than the server holds at once.
            live.send(pcm(join(sample, 1)))
        live.send(FINISH)
        server.process.send_signal(signal.SIGTERM)
        assert finals(events_until(live, "finished")) == [SAMPLE_WORDS] * 24
