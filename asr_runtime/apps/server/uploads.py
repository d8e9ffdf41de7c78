"""Receives an upload within the limits, and follows its transcription."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, closing
from typing import Annotated, BinaryIO, TypeAlias

from fastapi import Depends
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.types import Message

from asr_runtime.apps.server.errors import CLIENT_LEFT, Refusal
from asr_runtime.apps.server.fields import Fields, parse_form
from asr_runtime.apps.server.records import note
from asr_runtime.apps.server.service import Service
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.pipeline.transcription import Update
from asr_runtime.transcript import Transcript

Updates: TypeAlias = AsyncIterator[Update | Transcript]  # The transcript comes last.

SLOWEST_UPLOAD = 1000  # Bytes a second. A slower one would hold its place for days.
PROGRESS_SECONDS = 30  # Of audio without text, after which a client still hears from us.


class Upload:
    """One request's place, files and work. All are let go once its response has been sent."""

    def __init__(self, request: Request, stack: AsyncExitStack) -> None:
        self.service: Service = request.app.state.service
        self._request = request
        self._stack = stack
        self.first_warnings: tuple[str, ...] = ()  # Those known once the audio has opened.
        self._updates: asyncio.Queue[Update | None] = asyncio.Queue()
        self._cancel, self._loop = threading.Event(), asyncio.get_running_loop()

    def body(self, most_bytes: float) -> Request:
        """The request, which now refuses to be read past that size."""
        too_large = Refusal(
            413, f"the upload is over the limit of {most_bytes / 1e6:g} MB", "too_large", "file"
        )
        if int(self._request.headers.get("content-length", 0)) > most_bytes:
            raise too_large
        self._stack.enter_context(self.service.requests.take())
        received, began, patience = 0, time.monotonic(), self.service.settings.stall_seconds

        async def receive() -> Message:
            nonlocal received
            behind = max(time.monotonic() - began - received / SLOWEST_UPLOAD, 0)
            try:
                async with self.service.waiting_for_upload(patience - behind):
                    message = await self._request.receive()
            except TimeoutError:
                if self.service.closing.is_set():
                    raise Refusal(503, "the server is stopping; try again", "stopping") from None
                raise Refusal(408, "the upload stalled or was too slow", "timeout") from None
            if message["type"] == "http.disconnect":
                raise Refusal(CLIENT_LEFT, "the client left", "cancelled")
            if (received := received + len(message.get("body", b""))) > most_bytes:
                raise too_large
            return message

        return Request(self._request.scope, receive)

    async def fields(self) -> Fields:
        form = await parse_form(self.body(self.service.settings.max_upload_mb * 1e6))
        self._stack.push_async_callback(form.close)
        self._file = form.get("file")
        return Fields(form)

    @property
    def file(self) -> BinaryIO:
        """It is there once the fields have been read."""
        if not isinstance(self._file, UploadFile):
            message = "send the audio as the field 'file' of a multipart form"
            raise Refusal(400, message, "missing_required_parameter", "file")
        return self._file.file

    async def transcribe(self, transcriber: Transcriber, options: Options) -> Updates:
        """Returns once the audio has opened, so that a bad file can still get its own status."""
        work = self.service.call(self._work, transcriber, self.file, options)
        work.add_done_callback(lambda _: self._updates.put_nowait(None))
        watcher = asyncio.create_task(self._cancel_when_left())

        async def stop() -> None:
            self._cancel.set()
            watcher.cancel()
            await asyncio.gather(work, watcher, return_exceptions=True)

        async def updates(update: Update | None) -> Updates:
            while update:
                note(audio=update.done)
                yield update
                update = await self._updates.get()
            note(audio=(transcript := await work).duration - options.start)
            yield transcript

        self._stack.push_async_callback(stop)
        if (first := await self._updates.get()) is None:
            await work
        self.first_warnings = first.warnings if first else ()
        return updates(first)

    def cancel(self) -> None:
        self._cancel.set()

    def _work(self, transcriber: Transcriber, file: BinaryIO, options: Options) -> Transcript:
        options, reported = options.updated(cancel=self._cancel), -math.inf
        with closing(transcriber.transcribe([file], options)) as transcriptions:
            for update in (transcription := next(transcriptions)):
                stated = 0.0 if update.is_guess else update.expected or 0.0
                self.service.check_length(max(update.done, stated) * update.channels)
                if update.segments or update.done - reported > PROGRESS_SECONDS:
                    reported = update.done
                    self._loop.call_soon_threadsafe(self._updates.put_nowait, update)
        return transcription.transcript

    async def _cancel_when_left(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass
        self._cancel.set()


async def _upload(request: Request) -> AsyncIterator[Upload]:
    async with AsyncExitStack() as stack:
        yield Upload(request, stack)


CurrentUpload = Annotated[Upload, Depends(_upload)]
