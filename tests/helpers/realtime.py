"""Speaks OpenAI's Realtime protocol through the official client."""

import base64
from contextlib import contextmanager

import openai
import soxr

from helpers.audio import RATE, pcm

DELTA = "conversation.item.input_audio_transcription.delta"
COMPLETED = "conversation.item.input_audio_transcription.completed"


@contextmanager
def session(server, key="unused", **settings):
    """`settings` are those of the session's audio input."""
    client = openai.OpenAI(api_key=key, websocket_base_url=f"ws://127.0.0.1:{server.port}/v1")
    with client.realtime.connect(
        extra_query={"intent": "transcription"},
        websocket_connection_options={"max_queue": None, "proxy": None},
    ) as connection:
        assert connection.recv().type == "session.created"
        connection.session.update(session={"type": "transcription", "audio": {"input": settings}})
        assert connection.recv().type == "session.updated"
        yield connection


def append(connection, data, size=4801):
    """Samples, or bytes as they are. An odd size splits samples between messages."""
    data = data if isinstance(data, bytes) else pcm(soxr.resample(data, RATE, 24_000))
    for start in range(0, len(data), size):
        connection.input_audio_buffer.append(audio=base64.b64encode(data[start:][:size]).decode())


def until(connection, kind, count=1):
    """Each event is checked against the client's own type for it."""
    events = []
    while sum(event.type == kind for event in events) < count:
        event = connection.recv()
        assert event.type != "error" or kind == "error", event
        events.append(type(event).model_validate(event.to_dict()))
    return events


def transcripts(events):
    return [event.transcript for event in events if event.type == COMPLETED]
