"""The model that is served, and the bounded places for those who use it."""

import asyncio
import dataclasses
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from asr_runtime.options import OptionKeywords, Options
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.server.errors import Refusal
from asr_runtime.server.settings import Settings
from asr_runtime.speakers.models import SpeakerModels
from asr_runtime.store.speaker_models import EMBEDDING

Result = TypeVar("Result")


class Places:
    """Only the event loop uses it, so it needs no lock."""

    def __init__(self, count: int, users: str) -> None:
        self.taken = 0
        self._count = count
        self._users = users

    @contextmanager
    def take(self) -> Iterator[None]:
        if self.taken >= self._count:
            message = f"the server already has {self._count} {self._users}; try again shortly"
            raise Refusal(429, message, "rate_limit_exceeded")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class Service:
    def __init__(
        self,
        scheduler: Scheduler,
        defaults: Options,
        settings: Settings,
        speaker_models: SpeakerModels | None = None,
    ) -> None:
        DecodeConfig(scheduler.info, defaults)  # Wrong defaults stop the server, not each request.
        self.scheduler = scheduler
        self.speaker_models = speaker_models or SpeakerModels(EMBEDDING, scheduler.info.cores)
        self.info = scheduler.info
        self.settings = settings
        # Apart, so that uploads never keep live audio out.
        self.requests = Places(settings.queue_size, "requests")
        self.streams = Places(settings.max_streams, "live streams")
        self.closing = asyncio.Event()
        self._defaults = defaults
        self._threads = ThreadPoolExecutor(settings.queue_size + settings.max_streams, "request")

    def call(self, work: Callable[..., Result], *arguments: object) -> asyncio.Future[Result]:
        """Off the event loop. There is a thread for each place, so it never waits for one."""
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    def check_length(self, seconds: float) -> None:
        if seconds > 60 * (minutes := self.settings.max_minutes):
            message = f"the audio is over the limit of {minutes:g} minutes"
            raise Refusal(413, message, "too_long", "file")

    async def configure(self, **asked: Any) -> DecodeConfig:
        """What a client leaves out or empty stays as the server's flags set it."""
        given = {name: value for name, value in asked.items() if value or value is False}
        keywords = cast(OptionKeywords, dataclasses.asdict(self._defaults) | given)
        return await self.call(lambda: DecodeConfig(self.info, Options.parse(keywords)))
