"""The page, and the routes that only it uses. They may change with it."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakValueDictionary

from fastapi import APIRouter, Request, Response
from starlette.responses import StreamingResponse

from asr_runtime.apps.server.errors import Refusal, refusal_for
from asr_runtime.apps.server.fields import wrong
from asr_runtime.apps.server.guard import PAGE_FILES
from asr_runtime.apps.server.listening_copy import listening_copy
from asr_runtime.apps.server.models import ServedModel
from asr_runtime.apps.server.speaker_fields import speaker_keywords
from asr_runtime.apps.server.uploads import CurrentUpload, Updates, Upload
from asr_runtime.errors import AsrError, OtherText
from asr_runtime.options import Options
from asr_runtime.pipeline.aligning.script import Script
from asr_runtime.pipeline.transcription import Update
from asr_runtime.text.files import split_terms
from asr_runtime.text.languages import NAMES
from asr_runtime.text.scripts import is_spoken
from asr_runtime.transcript import Cancelled, Segment, Transcript, Word
from asr_runtime.transcript.edits import CONFLICT
from asr_runtime.transcript.writers import FORMATS, file_content
from asr_runtime.transcript.writers.limits import Limits

FOLDER = Path(__file__).with_name("page")
# Spelt out, because Windows takes media types from a registry that often has them wrong.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
FILES = {
    path.relative_to(FOLDER).as_posix(): path
    for path in FOLDER.rglob("*")
    if path.suffix in MEDIA_TYPES
}
HEADERS = {
    # The microphone's worklet is kept as a blob, so that it loads while the server is away.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' blob:; media-src blob:; img-src data:; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
TRANSCRIPT_BYTES = 30e6  # About 15 hours of words, as the command writes them.
LONGEST_ALIGNMENT = 600  # Seconds. It cannot be cancelled.

router = APIRouter()
# The running uploads, by the random name that the page gave each.
jobs: WeakValueDictionary[str, Upload] = WeakValueDictionary()


@router.get("/")
def index() -> Response:
    return page_file("index.html")


@router.get(PAGE_FILES + "{name:path}")
def page_file(name: str) -> Response:
    if not (path := FILES.get(name)):
        raise Refusal(404, "the page has no such file", None)
    return Response(path.read_bytes(), headers=HEADERS, media_type=MEDIA_TYPES[path.suffix])


@router.get("/page/about")
async def about(request: Request, response: Response) -> dict[str, Any]:
    service = request.app.state.service
    usual = service.models.all[0].defaults
    response.headers["Cache-Control"] = "no-store"  # A restart may change the models and the key.
    return {
        "models": [_describe(model) for model in service.models.all],
        "formats": list(FORMATS),
        "most_bytes": service.settings.max_upload_mb * 1e6,
        "defaults": {"diarize": usual.diarizes, "verify": usual.verify, "fillers": usual.fillers},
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
    options = await upload.service.call(
        model.options,
        language=fields.texts("language"),
        hotwords=split_terms(fields.text("hotwords") or ""),
        **{
            name: fields.switch(name)
            for name in ("fillers", "repeats", "dictation", "numerals", "verify")
        },
        **speaker_keywords(fields, implied=False),
    )
    jobs[fields.text("job") or ""] = upload
    updates = await upload.transcribe(model.transcriber, replace(options, prefers_words=True))
    return StreamingResponse(_events(upload, updates), media_type="text/plain")


@router.post("/page/stop/{job}")
async def stop(job: str) -> None:
    """Unlike hanging up, this lets the job answer with the text that it was holding back."""
    if upload := jobs.get(job):
        upload.cancel()


@router.post("/page/copy")
async def copy(upload: CurrentUpload) -> Response:
    await upload.fields()
    parts = listening_copy(upload.file, upload.service.check_length)
    first = await upload.service.call(parts.__next__)
    return StreamingResponse(chain([first], parts), media_type="audio/flac")


@router.post("/page/align")
async def align(upload: CurrentUpload) -> list[Word]:
    """The words of a text in a part of a recording. None, if that is not what is said there."""
    fields = await upload.fields()
    model = upload.service.models.pick(fields.text("model"), takes_any_name=True)
    start, end = fields.number("start", 0), fields.number("end", 0)
    if not 0 < end - start <= LONGEST_ALIGNMENT:
        raise wrong("end", f"must be at most {LONGEST_ALIGNMENT} s after start")
    options = Options(language=model.defaults.language).updated(start=start, end=end)
    if not is_spoken(text := fields.text("text") or ""):
        raise wrong("text", "must have words")
    script = Script((Segment(start=start, end=end, text=text),), is_timed=True)

    def words(file: BinaryIO) -> list[Word]:
        try:
            aligned = model.transcriber.align(file, script, options).result()
        except OtherText:
            return []
        return [word for segment in aligned.segments for word in segment.words]

    return await upload.service.call(words, upload.file)


@router.post("/page/open")
async def open_transcript(upload: CurrentUpload) -> Response:
    """A JSON transcript of any version, in the present one."""
    return await _written(upload, await _read(upload), "json")


@router.post("/page/render/{format}")
async def render(upload: CurrentUpload, format: str, title: str = "") -> Response:
    transcript = await _read(upload)
    # Where the editor gives a passage to another speaker, the turns are meant to follow.
    warnings = (warning for warning in transcript.warnings if not warning.startswith(CONFLICT))
    return await _written(upload, replace(transcript, warnings=tuple(warnings)), format, title)


async def _read(upload: Upload) -> Transcript:
    text = await upload.body(TRANSCRIPT_BYTES).body()
    try:
        return await upload.service.call(Transcript.from_json, text)
    except AsrError as error:
        raise Refusal(400, str(error), "invalid_value") from error


async def _written(
    upload: Upload, transcript: Transcript, format: str, title: str = ""
) -> Response:
    content = await upload.service.call(file_content, transcript, format, Limits(), title=title)
    return Response(content, media_type="application/octet-stream")


async def _events(upload: Upload, updates: Updates) -> AsyncIterator[str]:
    """Each is a JSON transcript on one line: the new segments, and at the end all of them."""
    try:
        async for update in updates:
            match update:
                case Update(segments=segments, done=done, expected=expected):
                    yield _event("progress", Transcript(segments=segments, duration=done), expected)
                case Transcript():
                    yield await upload.service.call(_event, "done", update)
    except Cancelled as cancelled:
        yield await upload.service.call(_event, "stopped", cancelled.transcript)
    except Exception as error:
        yield json.dumps(refusal_for(error).event) + "\n"


def _event(kind: str, transcript: Transcript, expected: float | None = None) -> str:
    fields = json.loads(transcript.to("json"))
    return json.dumps({"type": kind, "expected": expected, **fields}) + "\n"
