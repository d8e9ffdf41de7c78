"""The routes of OpenAI's audio API."""

import time
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import count
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import StreamingResponse

from asr_runtime.apps.server import openai_replies, openapi
from asr_runtime.apps.server.errors import refusal_for
from asr_runtime.apps.server.fields import wrong
from asr_runtime.apps.server.openai_replies import reply, server_sent, warning_headers
from asr_runtime.apps.server.speaker_fields import speaker_keywords
from asr_runtime.apps.server.uploads import CurrentUpload, Updates, Upload
from asr_runtime.options.selection import parse_time, parse_track
from asr_runtime.text.files import split_terms
from asr_runtime.text.scripts import separator
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import SUBTITLE_FORMATS

STARTED = int(time.time())

router = APIRouter(prefix="/v1")


@router.post("/audio/transcriptions", openapi_extra=openapi.transcription_operation())
async def transcriptions(upload: CurrentUpload) -> Response:
    return await _answer(upload, "transcribe")


@router.post("/audio/translations", openapi_extra=openapi.transcription_operation())
async def translations(upload: CurrentUpload) -> Response:
    return await _answer(upload, "translate")


@router.get("/models")
async def models(request: Request) -> dict[str, Any]:
    names = (*request.app.state.service.models.names, "whisper-1")
    return {"object": "list", "data": [_card(name) for name in dict.fromkeys(names)]}


@router.get("/models/{name:path}")
async def model(request: Request, name: str) -> dict[str, Any]:
    request.app.state.service.models.pick(name)
    return _card(name)


async def _answer(upload: Upload, task: str) -> Response:
    fields = await upload.fields()
    model = upload.service.models.pick(name := fields.text("model") or "")
    *_, format = "json", *fields.choices("response_format", openai_replies.FORMATS)
    if format == "json" and "-diarize" in name:  # It has all that json has.
        format = "diarized_json"
    detail = fields.choices("timestamp_granularities", ("word", "segment")) or ["segment"]
    if "word" in detail and format != "verbose_json":
        raise wrong("timestamp_granularities", "needs the response_format verbose_json")
    if (streams := fields.flag("stream")) and format not in ("json", "text", "diarized_json"):
        raise wrong("stream", "needs the response_format json, text or diarized_json")
    fields.number("temperature", 0)  # Nothing is sampled, so it has no effect.
    options = await upload.service.call(
        model.options,
        task=task,
        language=[*fields.texts("language"), *fields.texts("languages")],
        prompt=fields.text("prompt"),
        hotwords=[*fields.texts("keywords"), *split_terms("\n".join(fields.texts("hotwords")))],
        word_timestamps="word" in detail,
        fillers=fields.switch("fillers"),
        repeats=fields.switch("repeats"),
        dictation=fields.switch("dictation"),
        numerals=fields.switch("numerals"),
        replacements=fields.table("replacements"),
        verify=fields.switch("verify"),
        start=parse_time("start", fields.text("start")),
        end=parse_time("end", fields.text("end")),
        track=parse_track(fields.text("track")),
        split_channels=fields.flag("split_channels"),
    )
    is_diarized = format == "diarized_json"
    implied = (is_diarized or "-diarize" in name) and not options.selection.has_speakers
    options = options.updated(**speaker_keywords(fields, implied=implied))
    options = replace(options, prefers_words=format in SUBTITLE_FORMATS)
    updates = await upload.transcribe(model.transcriber, options)
    if streams:
        events = _events(updates, is_diarized=is_diarized)
        headers = warning_headers(upload.first_warnings)
        return StreamingResponse(events, media_type="text/event-stream", headers=headers)
    (transcript,) = [update async for update in updates if isinstance(update, Transcript)]
    response = await upload.service.call(reply, transcript, format, detail, options, model.info)
    response.headers.update(warning_headers(transcript.warnings))
    return response


async def _events(updates: Updates, *, is_diarized: bool) -> AsyncIterator[str]:
    text, numbers = "", count()
    try:
        async for update in updates:
            if isinstance(update, Transcript):
                done = {"type": "transcript.text.done", "text": text}
                spoken = {"languages": openai_replies.languages(update.segments)}
                yield server_sent(done | spoken | openai_replies.warnings(update))
                continue
            for segment in update.segments:
                text += (delta := separator(text, segment.text) + segment.text)
                event = {"type": "transcript.text.delta", "delta": delta}
                event |= openai_replies.speaker(segment)
                if is_diarized:
                    whole = openai_replies.diarized_segment(next(numbers), segment)
                    yield server_sent(event | {"segment_id": whole["id"]}) + server_sent(whole)
                else:
                    yield server_sent(event)
            if not update.segments:
                yield ": working\n\n"  # A comment, so that nothing times out during a long silence.
    except Exception as error:
        yield "event: error\n" + server_sent(refusal_for(error).event)
    yield "data: [DONE]\n\n"


def _card(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": STARTED, "owned_by": "asr-runtime"}
