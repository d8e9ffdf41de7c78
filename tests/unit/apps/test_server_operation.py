"""What an operator relies on: the log, metrics, variables, and that nothing waits for ever."""

import base64
import json
import signal
import socket
import time
from contextlib import ExitStack, suppress

import openai
import pytest
from helpers.audio import pcm, wav
from helpers.commands import assert_one_line, run, wait_until
from helpers.needs import posix_only
from helpers.serving import Server
from helpers.uploads import KEY, ask, begin_upload, finish_upload, transcribe
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

HANDSHAKE = (
    "GET {} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    flags = ["--stall-seconds", 4, "--idle-seconds", 10]  # Time for a ping, and for missing it.
    with Server(tmp_path_factory.mktemp("impatient"), *flags) as running:
        yield running


def test_each_request_has_one_line_without_text_or_key_and_the_metrics_add_up(tmp_path, sample):
    with Server(tmp_path, "--api-key", KEY) as server:
        transcribe(server, ("private.wav", wav(sample)[1]), prompt="Private words")
        for wrong in ({"key": "private"}, {"language": "private"}):
            with pytest.raises(openai.APIStatusError):
                transcribe(server, **wrong)
        ask(server, path="/no%0Awhere%1B")
        with connect(
            f"ws://127.0.0.1:{server.port}/v1/audio/live?api_key={KEY}", proxy=None
        ) as live:
            live.send(pcm(sample))
            live.recv(60)
        server.last_line("WEBSOCKET")
        server.settle()
        lines = [line for line in server.log.splitlines() if line.startswith("time=")]
        assert [line.split("status=")[1][:3] for line in lines] == [
            "200",
            "401",
            "400",
            "404",
            "101",
        ]
        assert not any(secret in server.log.lower() for secret in (KEY, "private", "fox", "\x1b"))

        assert ask(server, path="/metrics", Authorization="").status == 401
        families = text_string_to_metric_families(ask(server, path="/metrics").body.decode())
        samples = [each for family in families for each in family.samples]
        uploads = {
            each.labels["status"]: each.value
            for each in samples
            if each.name == "asr_requests_total" and each.labels["route"] == "transcriptions"
        }
        assert uploads == {"200": 1, "400": 1}
        (heard,) = (each.value for each in samples if each.name == "asr_audio_seconds_total")
        assert heard == pytest.approx(2 * len(sample) / 16_000, abs=0.1)


def test_audio_counts_for_the_model_that_heard_it(tmp_path):
    def update(**transcription):
        session = {"audio": {"input": {"transcription": transcription}}}
        return {"type": "session.update", "session": session}

    def append(seconds):
        audio = base64.b64encode(bytes(48_000 * seconds)).decode()
        return {"type": "input_audio_buffer.append", "audio": audio}

    refused = update(model="moonshine-tiny", language="de")
    events = [refused, append(1), update(model="moonshine-tiny"), append(2), update()]
    with Server(tmp_path, "-m", "whisper-tiny", "-m", "moonshine-tiny") as server:
        with connect(f"ws://127.0.0.1:{server.port}/v1/realtime", proxy=None) as session:
            for event in events:
                session.send(json.dumps(event))
            kinds = [json.loads(session.recv(60))["type"] for _ in range(4)]
            assert kinds == ["session.created", "error", "session.updated", "session.updated"]
        server.last_line("WEBSOCKET")
        families = text_string_to_metric_families(ask(server, path="/metrics").body.decode())
        samples = (each for family in families for each in family.samples)
        heard = {s.labels["model"]: s.value for s in samples if s.name == "asr_audio_seconds_total"}
    assert heard == pytest.approx({"whisper-tiny": 1, "moonshine-tiny": 2}, abs=0.1)


def test_the_openapi_description_is_valid_and_has_the_form(impatient):
    validate(description := json.loads(ask(impatient, path="/openapi.json").body))
    body = description["paths"]["/v1/audio/transcriptions"]["post"]["requestBody"]
    assert {"file", "hotwords"} <= body["content"]["multipart/form-data"]["schema"][
        "properties"
    ].keys()


def test_flags_come_from_the_environment_and_typed_ones_win(tmp_path):
    given = {
        "MODEL": "whisper-tiny, moonshine-tiny",
        "ANY_MODEL": "true",
        "PORT": "1",
        "WYOMING": "no",
    }
    with Server(tmp_path, env={f"ASR_RUNTIME_{name}": given[name] for name in given}) as server:
        assert "Serving whisper-tiny, moonshine-tiny" in server.log
        assert transcribe(server, model="another").text
        assert (server.port != 1, "Wyoming" in server.log) == (True, False)


@pytest.mark.parametrize("name", ["ASR_RUNTIME_MAX_STREAMS", "ASR_RUNTIME_ANY_MODEL"])
def test_a_wrong_variable_is_named(name):
    assert_one_line(run("fake-asr-runtime", "serve", env={name: "many"}), 2, name)


def test_sockets_that_answer_no_ping_lose_their_places(tmp_path):
    with Server(tmp_path, "--stall-seconds", 3) as server, ExitStack() as held:
        for path in ["/v1/audio/live", "/v1/realtime"] * 2:
            connection = held.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.sendall(HANDSHAKE.format(path).encode())
            assert b" 101 " in connection.recv(20)
        server.settle()
        assert server.log.count("status=101") == 4


def test_a_socket_that_answers_pings_stays_until_it_has_long_been_idle(impatient):
    with connect(f"ws://127.0.0.1:{impatient.port}/v1/audio/live", proxy=None) as live:
        with pytest.raises(ConnectionClosed):
            live.recv(60)
        assert live.close_code == 1001
    assert impatient.last_line("closed=idle")


def test_headers_that_never_end_are_hung_up_on(impatient):
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=60) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n")
        with suppress(ConnectionResetError):
            assert connection.recv(1) == b""


def trickle(connection, until):
    with suppress(OSError):
        wait_until(lambda: until() or (connection.sendall(b"0"), time.sleep(0.1))[0])


def test_an_upload_that_trickles_is_dropped(impatient):
    connection, _ = begin_upload(impatient, bytes(100_000), 0.002)
    trickle(connection, lambda: "status=408" in impatient.log)
    assert finish_upload(connection, b"")["error"]["code"] == "timeout"
    impatient.settle()


@posix_only
def test_an_upload_that_trickles_does_not_hold_up_sigterm(tmp_path):
    with Server(tmp_path, "--stall-seconds", 1000) as server:
        connection, _ = begin_upload(server, bytes(100_000), 0.5)
        wait_until(lambda: server.health()["requests"])
        server.process.send_signal(signal.SIGTERM)
        trickle(connection, lambda: server.process.poll() is not None)
        assert server.process.wait(60) == 0
        assert server.last_line("status=503")
