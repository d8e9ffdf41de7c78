"""Live audio over a WebSocket: 16-bit PCM in, and the `jsonl` events out."""

import json
from contextlib import aclosing, suppress

from fastapi import APIRouter, WebSocket

from asr_runtime.apps.server.errors import Refusal
from asr_runtime.apps.server.feeder import Feeder
from asr_runtime.apps.server.fields import Fields
from asr_runtime.apps.server.service import Service
from asr_runtime.apps.server.sockets import Messages, converse
from asr_runtime.audio.reading.blocks import BlockReader
from asr_runtime.options import DEFAULT_PAUSE
from asr_runtime.pipeline.live.stream import Event, Stream
from asr_runtime.support.tensors import SAMPLE_RATE
from asr_runtime.transcript.writers.json_format import event_line

UNKNOWN_MESSAGE = (
    'that message means nothing here; send 16-bit PCM as binary, or the text {"type": "finish"}'
)

router = APIRouter(prefix="/v1")


@router.websocket("/audio/live")
async def live(socket: WebSocket) -> None:
    await converse(socket, _talk)


async def _talk(socket: WebSocket, service: Service, messages: Messages) -> None:
    async def send(events: list[Event]) -> None:
        for event in events:
            await socket.send_text(event_line(event).rstrip())

    stream, blocks = await _stream(Fields(socket.query_params), service), BlockReader()
    async with aclosing(Feeder(service, stream, send)) as feeder:
        async for message in messages:
            if message.get("bytes") is not None:
                await feeder.add(blocks.read(message["bytes"])[:, 0])
            elif _is_finish(message["text"]):
                await feeder.finish()
                await socket.send_json({"type": "finished"})
            else:
                raise Refusal(400, UNKNOWN_MESSAGE, "invalid_message")
        await feeder.finish()


async def _stream(fields: Fields, service: Service) -> Stream:
    model = service.models.pick(fields.text("model"))
    return await service.call(
        model.stream,
        language=fields.texts("language"),
        task=fields.text("task"),
        prompt=fields.text("prompt"),
        hotwords=[*fields.texts("hotwords"), *fields.texts("keywords")],
        word_timestamps=fields.flag("word_timestamps"),
        fillers=fields.switch("fillers"),
        repeats=fields.switch("repeats"),
        dictation=fields.switch("dictation"),
        numerals=fields.switch("numerals"),
        replacements=fields.table("replacements"),
        verify=fields.switch("verify"),
        rate=fields.number("sample_rate", SAMPLE_RATE),
        pause=None if fields.text("pause") == "none" else fields.number("pause", DEFAULT_PAUSE),
        turn_end=fields.text("turn_end"),
        partials=fields.switch("partials") is not False,
    )


def _is_finish(text: str) -> bool:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return bool(json.loads(text)["type"] == "finish")
    return False
