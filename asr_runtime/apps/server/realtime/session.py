"""Answers a client's events, and turns a live stream's events into the protocol's."""

import json
from contextlib import aclosing, suppress
from typing import Any

from fastapi import APIRouter, WebSocket

from asr_runtime.apps.server.errors import Refusal, refusal_for
from asr_runtime.apps.server.feeder import Feeder
from asr_runtime.apps.server.realtime.audio import AudioDecoder
from asr_runtime.apps.server.realtime.items import Events, Item, new_id
from asr_runtime.apps.server.realtime.settings import SessionSettings
from asr_runtime.apps.server.records import note
from asr_runtime.apps.server.service import Service
from asr_runtime.apps.server.sockets import Messages, converse, send_event
from asr_runtime.audio.resampling import resampler
from asr_runtime.errors import OptionError
from asr_runtime.pipeline.live.stream import Event, Stream
from asr_runtime.transcript import Partial

# They concern replies and history, of which a transcription session has none.
HARMLESS = ("conversation.item.delete", "output_audio_buffer.clear", "response.cancel")

router = APIRouter(prefix="/v1")


@router.websocket("/realtime")
async def realtime(socket: WebSocket) -> None:
    await converse(socket, _talk)


async def _talk(socket: WebSocket, service: Service, messages: Messages) -> None:
    async with aclosing(Session(service, socket)) as session:
        await session.open(socket.query_params.get("model"))
        async for message in messages:
            await session.handle(message.get("text"))
        await session.finish()


class Session:
    def __init__(self, service: Service, socket: WebSocket) -> None:
        self._service, self._socket = service, socket
        self._id = new_id("sess")
        self._feeder: Feeder | None = None
        self._item, self._settings = Item(None, 0.0), SessionSettings()
        self._audio = AudioDecoder(self._settings.format)
        self._seconds = self._offset = 0.0  # Of all audio so far, and before the present stream.
        self._has_uncommitted = False

    async def open(self, model: str | None) -> None:
        await self._apply(self._settings.with_model(model))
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
        unsettled = await self._feeder.hand_over() if self._feeder else None
        await self.aclose()
        before, self._settings, self._model, self._config = self._settings, settings, model, config
        if (settings.format, settings.rate) != (before.format, before.rate):
            self._audio = AudioDecoder(settings.format)
        if unsettled is not None:  # A turn goes on, and is heard again with the new settings.
            samples = resampler(before.rate, 1, settings.rate)(unsettled[:, None], True)[:, 0]
            feeder = await self._begin(self._seconds - len(samples) / settings.rate)
            await feeder.take_over(samples)

    async def _describe(self, kind: str) -> None:
        session = {"id": self._id, "object": "realtime.transcription_session"}
        audio = {"input": self._settings.described(self._model.info.name)}
        await self._emit(
            [{"type": kind, "session": {**session, "type": "transcription", "audio": audio}}]
        )

    async def _append(self, encoded: object) -> None:
        samples, settings = self._audio.decode(encoded), self._settings
        feeder = self._feeder or await self._begin(self._seconds)
        self._seconds += len(samples) / settings.rate
        self._has_uncommitted = True
        if settings.pause is None or self._item.is_speaking:
            self._service.check_length(self._seconds - self._item.start)
        await feeder.add(samples)

    async def _begin(self, seconds: float) -> Feeder:
        settings = self._settings
        options = self._config.options.updated(
            sample_rate=settings.rate,
            pause=settings.pause,
            turn_end="words" if settings.eagerness else "pause",
            partials=bool(settings.pause) or self._is_verbatim,  # They show that speech began.
        )
        stream = await self._service.call(Stream, self._model.transcriber, options)
        self._feeder, self._offset = Feeder(self._service, stream, self._hear), seconds
        return self._feeder

    @property
    def _is_verbatim(self) -> bool:
        """Only finals are cleaned, so otherwise no partial's words may be sent."""
        options = self._config.options
        is_changed = options.numerals or options.dictation or options.replacements
        return options.fillers and options.repeats and not is_changed

    async def _commit(self) -> None:
        """Clients wait for an answer, so an empty buffer gives an empty item and no error."""
        if self._feeder and self._settings.pause:
            await self._feeder.drain()
            item = self._item
            await self._feeder.finish()
            if self._item is not item:  # It was a turn, and is complete.
                return
        await self._emit([*self._item.speech_stopped(self._seconds), *self._item.committed()])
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
                replies += item.add_stable(event.stable if self._is_verbatim else "")
            elif detects_turns and event.ends_utterance:
                replies += [*item.speech_stopped(end), *item.committed()]
                replies += [*item.add_segment(event), *self._complete(end)]
            else:
                replies += item.add_segment(event)
            await self._emit(replies)
        # All of a turn's speech may have had its text before the settings changed.
        if detects_turns and self._item.has_begun and self._feeder and self._feeder.stream.is_idle:
            item, now = self._item, self._offset + self._feeder.stream.seconds
            started = [] if item.is_speaking else item.speech_started(item.start)
            await self._emit([*started, *item.speech_stopped(now), *item.committed()])
            await self._emit(self._complete(now))

    def _complete(self, seconds: float) -> Events:
        item, self._item, self._has_uncommitted = self._item, Item(self._item.id, seconds), False
        return item.completed(seconds)

    async def _emit(self, events: Events) -> None:
        for event in events:
            await send_event(self._socket, {"event_id": new_id("event"), **event})
