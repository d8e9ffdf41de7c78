"""Wyoming, the protocol through which Home Assistant asks for speech to text."""

import asyncio
import time
from contextlib import ExitStack, suppress
from typing import cast

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.server import AsyncEventHandler

from asr_runtime import __version__
from asr_runtime.apps.server.errors import CLIENT_LEFT, Refusal, refusal_for
from asr_runtime.apps.server.feeder import Feeder
from asr_runtime.apps.server.records import Record, note
from asr_runtime.apps.server.service import Service
from asr_runtime.apps.server.sockets import MESSAGE_BYTES
from asr_runtime.audio.conditioner import mix_down
from asr_runtime.audio.reading.pcm import to_floats
from asr_runtime.audio.source import check_format
from asr_runtime.audio.speech.spans import SPAN_PAUSE
from asr_runtime.errors import AudioError
from asr_runtime.models.seam import ModelInfo
from asr_runtime.pipeline.live import stream
from asr_runtime.pipeline.live.transcripts import joined_up
from asr_runtime.support.tensors import Floats
from asr_runtime.text.scripts import joined
from asr_runtime.transcript import Segment

SAMPLE_TYPES = {1: "u1", 2: "<i2", 4: "<i4"}  # By width in bytes.


async def serve_wyoming(
    service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    # The client left, or does not speak Wyoming. Or the server ends, and asyncio would log that.
    with suppress(OSError, EOFError, AttributeError, KeyError, TypeError, asyncio.CancelledError):
        await Handler(service, reader, writer).run()


class _BoundedReader:
    """The library would wait for, and hold, as many bytes as a client announces."""

    def __init__(self, reader: asyncio.StreamReader, patience: float) -> None:
        self._reader = reader
        self._patience = patience

    async def readline(self) -> bytes:
        return await asyncio.wait_for(self._reader.readline(), self._patience)

    async def readexactly(self, count: int) -> bytes:
        if count > MESSAGE_BYTES:
            raise EOFError
        return await asyncio.wait_for(self._reader.readexactly(count), self._patience)


class Handler(AsyncEventHandler):
    def __init__(
        self, service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._patience = service.settings.stall_seconds
        super().__init__(cast(asyncio.StreamReader, _BoundedReader(reader, self._patience)), writer)
        self._service = service
        self._place = ExitStack()
        self._asked = Transcribe()
        self._record: Record | None = None
        self._last_audio = 0.0
        self._feeder: Feeder | None = None
        self._rate = 0
        self._segments: list[Segment] = []

    async def handle_event(self, event: Event) -> bool:
        try:
            await self._handle(event)
        except OSError:
            note(error="cancelled")
            raise
        except Exception as error:
            if isinstance(error, KeyError | TypeError):
                error = Refusal(400, f"that {event.type} event is malformed", "invalid_message")
            record, refusal = self._follow(), refusal_for(error)
            record.status = refusal.status
            note(reason=str(refusal) if refusal.code != "invalid_value" else None)
            await self.write_event(Error(str(refusal), refusal.code).event())
            return False
        return True

    async def disconnect(self) -> None:
        if self._feeder:
            await self._feeder.aclose()
        self._place.close()
        self._feeder, self._segments, self._record = None, [], None

    async def write_event(self, event: Event) -> None:
        await asyncio.wait_for(super().write_event(event), self._patience)

    def _follow(self) -> Record:
        """Its line is logged when the utterance ends."""
        if not self._record:
            client, *_ = self.writer.get_extra_info("peername") or ("-",)
            self._record = Record(client, "WYOMING", "-", CLIENT_LEFT, {"route": "wyoming"})
            self._place.enter_context(self._service.monitor.following(self._record))
        return self._record

    async def _handle(self, event: Event) -> None:
        if self._feeder and time.monotonic() - self._last_audio > self._patience:
            raise Refusal(408, "the audio stalled", "timeout")
        if Describe.is_type(event.type):
            models = [model.info for model in self._service.models.all]
            await self.write_event(_info(models).event())
        elif Ping.is_type(event.type):
            await self.write_event(Pong(Ping.from_event(event).text).event())
        elif Transcribe.is_type(event.type):
            self._asked = Transcribe.from_event(event)
        elif AudioStart.is_type(event.type):
            await self.disconnect()
            await self._begin(AudioStart.from_event(event).rate)
        elif AudioChunk.is_type(event.type):
            await self._feed(AudioChunk.from_event(event))
        elif AudioStop.is_type(event.type):
            if self._feeder:
                await self._feeder.finish()
            language = self._segments[0].language if self._segments else self._asked.language
            text = joined(segment.text for segment in joined_up(self._segments))
            self._follow().status = 200
            await self.disconnect()
            await self.write_event(Transcript(text, language=language).event())

    async def _begin(self, rate: int) -> Feeder:
        service, asked = self._service, self._asked
        self._follow()
        self._place.enter_context(service.streams.take())
        # Home Assistant shows no error, so a name that is not served is no reason to refuse.
        name = asked.name or service.models.first_knowing(asked.language)
        model = service.models.pick(name, takes_any_name=True)
        terms = [*(asked.transcript_names or ()), *(asked.transcript_terms or ())]
        hotwords = terms and [*terms, *model.defaults.hotwords]
        # A stream reads its audio at each short silence, so the text is ready when the stop comes.
        begun = await service.call(
            model.stream,
            rate,
            SPAN_PAUSE,
            partials=False,
            language=asked.language,
            hotwords=hotwords,
        )
        self._feeder = Feeder(service, begun, self._keep)
        self._rate, self._last_audio = rate, time.monotonic()
        return self._feeder

    async def _feed(self, chunk: AudioChunk) -> None:
        feeder = self._feeder or await self._begin(chunk.rate)
        if chunk.rate != self._rate:
            raise AudioError(f"the audio changed from {self._rate} Hz to {chunk.rate} Hz")
        self._service.check_length(feeder.stream.seconds)
        await feeder.add(_mono(chunk))
        self._last_audio = time.monotonic()

    async def _keep(self, events: list[stream.Event]) -> None:
        self._segments += [event for event in events if isinstance(event, Segment) and event.text]


def _mono(chunk: AudioChunk) -> Floats:
    check_format(chunk.rate, chunk.channels)
    if chunk.width not in SAMPLE_TYPES or len(chunk.audio) % (chunk.width * chunk.channels):
        raise AudioError("a chunk must hold whole samples of 1, 2 or 4 bytes")
    samples = np.frombuffer(chunk.audio, SAMPLE_TYPES[chunk.width]).reshape(-1, chunk.channels)
    return mix_down(to_floats(samples))


def _info(models: list[ModelInfo]) -> Info:
    served = [
        AsrModel(
            name=model.name,
            description=model.name,
            attribution=Attribution(model.family, ""),
            installed=True,
            version=None,
            # Home Assistant offers a model only for the languages that it lists.
            languages=list(model.languages or ["en"]),
        )
        for model in models
    ]
    program = AsrProgram(
        name="asr-runtime",
        description="Fast on-device speech to text",
        attribution=Attribution("asr-runtime", ""),
        installed=True,
        version=__version__,
        models=served,
    )
    return Info(asr=[program])
