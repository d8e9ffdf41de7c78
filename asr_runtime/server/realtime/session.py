"""Answers a client's events, and turns a live stream's events into the protocol's."""

import json
from contextlib import aclosing, suppress
from typing import Any

from fastapi import APIRouter, WebSocket

from asr_runtime.errors import OptionError
from asr_runtime.live.stream import Event, Stream
from asr_runtime.server.errors import Refusal, refusal_for
from asr_runtime.server.feeder import Feeder
from asr_runtime.server.realtime.audio import AudioDecoder
from asr_runtime.server.realtime.items import Events, Item, new_id
from asr_runtime.server.realtime.settings import SessionSettings
from asr_runtime.server.records import note
from asr_runtime.server.service import Service
from asr_runtime.server.sockets import conversation, listening, send_event
from asr_runtime.transcript import Partial

# They concern replies and history, of which a transcription session has none.
HARMLESS = ("conversation.item.delete", "output_audio_buffer.clear", "response.cancel")

router = APIRouter(prefix="/v1")


@router.websocket("/realtime")
async def realtime(socket: WebSocket) -> None:
    async with conversation(socket) as service, listening(socket, service) as messages:
        session = Session(service, socket)
        async with aclosing(session):
            await session.open(socket.query_params.get("model"))
            async for message in messages:
                await session.handle(message.get("text"))
            await session.finish()


class Session:
    def __init__(self, service: Service, socket: WebSocket) -> None:
        self._service, self._socket = service, socket
        self._id = new_id("sess")
        self._feeder: Feeder | None = None
        self._item = Item(None, 0.0)
        self._seconds = self._offset = 0.0  # Of all audio so far, and before the present stream.
        self._has_uncommitted = False

    async def open(self, model: str | None) -> None:
        await self._apply(SessionSettings(model))
        await self._describe("session.created")

    async def handle(self, text: str | None) -> None:
        """A wrong event gets an error and changes nothing, and the session goes on."""
        event: Any = None
        with suppress(ValueError, RecursionError):
            event = json.loads(text or "")
        event = event if isinstance(event, dict) else {}
        try:
            await self._dispatch(event)
        except (Refusal, OptionError) as error:
            note(model=self._model.info.name)  # Not one that the event asked for.
            if (refusal := refusal_for(error)).status == 413:
                raise
            cause = event["event_id"] if isinstance(event.get("event_id"), str) else None
            details = {**refusal.body["error"], "event_id": cause}
            await self._emit([{"type": "error", "error": details}])

    async def finish(self) -> None:
        """The server is about to hang up, so the last words go out."""
        if self._settings.pause is None and self._has_uncommitted:
            await self._commit()
        elif self._feeder:
            await self._feeder.finish()

    async def aclose(self) -> None:
        if feeder := self._feeder:
            self._feeder = None
            await feeder.aclose()

    async def _dispatch(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "input_audio_buffer.append":
                await self._append(event.get("audio"))
            case "input_audio_buffer.commit":
                await self._commit()
            case "input_audio_buffer.clear":
                await self._clear()
            case "session.update" | "transcription_session.update" as kind:
                if (settings := self._settings.updated(event)) != self._settings:
                    await self._apply(settings)
                await self._describe(f"{kind}d")
            case kind if kind not in HARMLESS:
                message = f"a transcription session takes JSON events, and none of {kind!r:.60}"
                raise Refusal(400, message, "invalid_event", "type")

    async def _apply(self, settings: SessionSettings) -> None:
        model = self._service.models.pick(settings.model)
        options = await self._service.call(
            model.options,
            language=settings.languages,
            prompt=settings.prompt,
            hotwords=settings.keywords,
        )
        # The model may refuse them. Holding this also keeps their hotwords compiled.
        config = await self._service.call(model.transcriber.plan, options)
        if self._feeder:  # What was sent before is heard as it was meant.
            await self._feeder.finish()
            await self.aclose()
        self._settings, self._model, self._config = settings, model, config
        self._audio = AudioDecoder(settings.format)

    async def _describe(self, kind: str) -> None:
        session = {"id": self._id, "object": "realtime.transcription_session"}
        audio = {"input": self._settings.described(self._model.info.name)}
        await self._emit(
            [{"type": kind, "session": {**session, "type": "transcription", "audio": audio}}]
        )

    async def _append(self, encoded: object) -> None:
        samples, settings = self._audio.decode(encoded), self._settings
        if not self._feeder:
            options = self._config.options
            is_verbatim = options.fillers and not options.numerals  # Only finals are cleaned.
            options = options.updated(
                sample_rate=settings.rate, pause=settings.pause, partials=is_verbatim
            )
            stream = await self._service.call(Stream, self._model.transcriber, options)
            self._feeder, self._offset = Feeder(self._service, stream, self._hear), self._seconds
        self._seconds += len(samples) / settings.rate
        self._has_uncommitted = True
        if settings.pause is None or self._item.is_speaking:
            self._service.check_length(self._seconds - self._item.start)
        await self._feeder.add(samples)

    async def _commit(self) -> None:
        """Clients wait for an answer, so an empty buffer gives an empty item and no error."""
        if self._feeder and self._settings.pause:
            await self._feeder.drain()
            item = self._item
            await self._feeder.finish()
            if self._item is not item:  # It was a turn, and is complete.
                return
        await self._emit(self._item.committed())
        if self._feeder:
            await self._feeder.finish()
        await self._emit(self._complete(self._seconds))

    async def _clear(self) -> None:
        if self._feeder and self._settings.pause:
            await self._feeder.drain()  # Turns that have ended are no longer in the buffer.
        await self.aclose()
        stopped, self._has_uncommitted = self._item.speech_stopped(self._seconds), False
        self._item = self._item.replacement(self._seconds)
        await self._emit([*stopped, {"type": "input_audio_buffer.cleared"}])

    async def _hear(self, events: list[Event]) -> None:
        detects_turns = self._settings.pause is not None
        for event in events:
            item, replies = self._item, []
            start, end = self._offset + event.start, self._offset + event.end
            if detects_turns and not item.is_speaking:
                replies += item.speech_started(start)
            if isinstance(event, Partial):
                replies += item.add_stable(event.stable)
            elif detects_turns and event.ends_utterance:
                replies += [*item.speech_stopped(end), *item.committed()]
                replies += [*item.add_segment(event), *self._complete(end)]
            else:
                replies += item.add_segment(event)
            await self._emit(replies)

    def _complete(self, seconds: float) -> Events:
        item, self._item, self._has_uncommitted = self._item, Item(self._item.id, seconds), False
        return item.completed(seconds)

    async def _emit(self, events: Events) -> None:
        for event in events:
            await send_event(self._socket, {"event_id": new_id("event"), **event})
