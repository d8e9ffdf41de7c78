"""A transcript in each of OpenAI's response formats."""

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse, Response

from asr_runtime.models.seam import ModelInfo
from asr_runtime.options import Options
from asr_runtime.text.languages import NAMES
from asr_runtime.text.scripts import separator
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.writers import SUBTITLE_FORMATS, render
from asr_runtime.transcript.writers.limits import Limits

FORMATS = ("json", "text", "verbose_json", "diarized_json", *SUBTITLE_FORMATS)
WARNINGS_HEADER = "Transcript-Warnings"
LONGEST_HEADER = 2000  # Characters. Proxies refuse a response whose headers pass 4 kB.
LEAST_CONFIDENCE = 1e-4  # It is rounded to this, and JSON has no infinity.


def reply(
    transcript: Transcript, format: str, detail: Collection[str], options: Options, info: ModelInfo
) -> Response:
    if format in SUBTITLE_FORMATS:
        return PlainTextResponse(render(transcript, format, Limits()))
    if format == "text":
        return PlainTextResponse(
            transcript.to("txt") if transcript.turns else transcript.text + "\n"
        )
    usage = {"type": "duration", "seconds": math.ceil(transcript.duration - options.start)}
    fields = {"text": transcript.text, "usage": usage, **warnings(transcript)}
    fields["languages"] = languages(transcript.segments)
    if format == "diarized_json":
        segments = [diarized_segment(*pair) for pair in enumerate(transcript.segments)]
        return JSONResponse(
            fields | {"task": options.task, "duration": transcript.duration, "segments": segments}
        )
    return JSONResponse(
        fields if format == "json" else fields | _verbose(transcript, detail, options.task, info)
    )


def diarized_segment(index: int, segment: Segment) -> dict[str, Any]:
    return {
        "type": "transcript.text.segment",
        "id": f"seg_{index}",
        "start": segment.start,
        "end": segment.end,
        "speaker": segment.speaker,
        "text": segment.text,
    }


def languages(segments: Iterable[Segment]) -> list[dict[str, str]]:
    """The most spoken first, which is the one that clients read."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for segment in segments:
        if segment.language:
            seconds[segment.language] += segment.end - segment.start
    return [{"code": code} for code in sorted(seconds, key=lambda code: -seconds[code])]


def warnings(transcript: Transcript) -> dict[str, Any]:
    """Our own addition: without it, a client could not learn that its file was cut short."""
    return {"warnings": transcript.warnings} if transcript.warnings else {}


def warning_headers(warnings: Sequence[str]) -> dict[str, str]:
    """For formats with no place for them: a JSON list, in ASCII, of the first that fit."""
    kept: list[str] = []
    for warning in warnings:
        if len(json.dumps([*kept, warning])) > LONGEST_HEADER:
            kept.append(f"{len(warnings) - len(kept)} more, which the format json gives")
            break
        kept.append(warning)
    return {WARNINGS_HEADER: json.dumps(kept)} if kept else {}


def speaker(segment: Segment) -> dict[str, str]:
    """Our own addition too, in the formats that have no speakers of their own."""
    return {} if segment.speaker is None else {"speaker": segment.speaker}


def server_sent(event: dict[str, Any]) -> str:
    return f"data: {json.dumps(event)}\n\n"


def _verbose(
    transcript: Transcript, detail: Collection[str], task: str, info: ModelInfo
) -> dict[str, Any]:
    segments = transcript.segments
    code = "en" if task == "translate" else transcript.language or "unknown"
    fields = {
        "task": task,
        "language": NAMES.get(code, code).lower(),
        "duration": transcript.duration,
    }
    if "segment" in detail:
        fields["segments"] = [_segment(index, part, info) for index, part in enumerate(segments)]
    if "word" in detail:
        words = (word for segment in segments for word in segment.words)
        fields["words"] = [{"word": w.text.strip(), "start": w.start, "end": w.end} for w in words]
    return fields


def _segment(index: int, segment: Segment, info: ModelInfo) -> dict[str, Any]:
    text = segment.text.encode()
    return {
        "id": index,
        "seek": 0,
        "start": segment.start,
        "end": segment.end,
        # Clients join segments without adding spaces.
        "text": separator(segment.text, segment.text) + segment.text,
        "tokens": info.vocabulary.encode(segment.text),
        "temperature": 0.0,
        "avg_logprob": math.log(max(segment.confidence, LEAST_CONFIDENCE)),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        "no_speech_prob": 0.0,  # What is not speech gives no segment.
        **speaker(segment),
    }
