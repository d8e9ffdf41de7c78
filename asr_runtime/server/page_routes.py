"""The page, and the routes that only it uses. They may change with it."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import PlainTextResponse, StreamingResponse

from asr_runtime.errors import AsrError
from asr_runtime.server.errors import Refusal, refusal_for
from asr_runtime.server.guard import PAGE_FILES
from asr_runtime.server.models import ServedModel
from asr_runtime.server.speaker_fields import speaker_keywords
from asr_runtime.server.uploads import CurrentUpload, Updates
from asr_runtime.text.languages import NAMES
from asr_runtime.transcriber import Update
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import FORMATS
from asr_runtime.transcript.writers.json_format import event_line

FOLDER = Path(__file__).with_name("page")
# Spelt out, because Windows takes media types from a registry that often has them wrong.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; img-src data:; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
TRANSCRIPT_BYTES = 20e6

router = APIRouter()


@router.get("/")
def index() -> Response:
    return page_file("index.html")


@router.get(PAGE_FILES + "{name}")
def page_file(name: str) -> Response:
    if not (path := next((path for path in FOLDER.iterdir() if path.name == name), None)):
        raise Refusal(404, "the page has no such file", None)
    return Response(path.read_bytes(), headers=HEADERS, media_type=MEDIA_TYPES[path.suffix])


@router.get("/page/about")
async def about(request: Request) -> dict[str, Any]:
    service = request.app.state.service
    return {
        "models": [_describe(model) for model in service.models.all],
        "formats": list(FORMATS),
        "most_bytes": service.settings.max_upload_mb * 1e6,
    }


def _describe(model: ServedModel) -> dict[str, Any]:
    info, plan = model.info, model.usual
    detected = info.languages if info.detects_language else ()
    languages = {code: NAMES.get(code, code) for code in detected}
    if "zh" in languages:
        languages |= {"zh-Hant": "Chinese (Traditional)", "zh-Hant-HK": "Chinese (Hong Kong)"}
    tags = (tag for tag in plan.options.language if tag in languages and plan.given_language)
    return {
        "name": info.name,
        "languages": languages,
        "language": next(tags, plan.given_language or "auto"),
        "has_words": info.times_words,
    }


@router.post("/page/transcribe")
async def transcribe(upload: CurrentUpload) -> Response:
    fields = await upload.fields()
    model = upload.service.models.pick(fields.text("model"))
    speakers = speaker_keywords(fields, implied=False)
    options = model.options(language=fields.texts("language"), **speakers)
    updates = await upload.transcribe(model.transcriber, replace(options, prefers_words=True))
    return StreamingResponse(_lines(updates), media_type="text/plain")


@router.post("/page/render/{format}")
async def render(upload: CurrentUpload, format: str) -> Response:
    text = await upload.body(TRANSCRIPT_BYTES).body()
    try:
        return PlainTextResponse(
            await upload.service.call(lambda: Transcript.from_json(text).to(format))
        )
    except AsrError as error:
        raise Refusal(400, str(error), "invalid_value") from error


async def _lines(updates: Updates) -> AsyncIterator[str]:
    try:
        async for update in updates:
            match update:
                case Update(segments=segments, done=done, expected=expected):
                    progress = json.dumps({"type": "progress", "done": done, "of": expected})
                    yield "".join(map(event_line, segments)) + progress + "\n"
                case Transcript():
                    yield json.dumps({"type": "done", "json": update.to("json")}) + "\n"
    except Exception as error:
        yield json.dumps(refusal_for(error).event) + "\n"
