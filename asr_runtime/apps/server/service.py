"""What all routes share: the models, and the bounded places for those who use them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import ParamSpec, TypeVar

from asr_runtime.apps.server.errors import Refusal
from asr_runtime.apps.server.models import ServedModels
from asr_runtime.apps.server.monitoring import Monitor
from asr_runtime.apps.server.settings import Settings
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Transcriber

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MOST_WAITING = 32
LAST_UPLOAD_SECONDS = 5  # How long a stopping server waits for the rest of an upload.


class Places:
    """Only the event loop uses it, so it needs no lock."""

    def __init__(self, count: int, users: str) -> None:
        self.taken = 0
        self._count = count
        self._users = users
        self._waiting = 0
        self._freed = asyncio.Event()

    async def wait_for_one(self, seconds: float) -> None:
        """At most that long, and not at all behind too many others."""
        self._waiting += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds if self._waiting <= MOST_WAITING else 0):
                    while self.taken >= self._count:
                        self._freed.clear()
                        await self._freed.wait()
        finally:
            self._waiting -= 1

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
            self._freed.set()


class Service:
    def __init__(
        self, transcribers: Sequence[Transcriber], defaults: Options, settings: Settings
    ) -> None:
        self.models = ServedModels(transcribers, defaults, takes_any_name=settings.any_model)
        self.settings = settings
        # Apart, so that uploads never keep live audio out.
        self.requests = requests = Places(settings.queue_size, "requests")
        self.streams = streams = Places(settings.max_streams, "live streams")
        self.monitor = Monitor()
        self.monitor.running.labels("requests").set_function(lambda: requests.taken)
        self.monitor.running.labels("streams").set_function(lambda: streams.taken)
        self.closing = asyncio.Event()
        self._last_moment = float("inf")
        self._waits: set[asyncio.Timeout] = set()
        self._threads = ThreadPoolExecutor(settings.queue_size + settings.max_streams, "request")

    def call(
        self,
        work: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> asyncio.Future[Result]:
        """Off the event loop. There is a thread for each place, so it never waits for one."""
        job = partial(work, *arguments, **keywords)
        return asyncio.get_running_loop().run_in_executor(self._threads, job)

    def check_length(self, seconds: float) -> None:
        if seconds > 60 * (minutes := self.settings.max_minutes):
            message = f"the audio is over the limit of {minutes:g} minutes"
            raise Refusal(413, message, "too_long", "file")

    @asynccontextmanager
    async def waiting_for_upload(self, seconds: float) -> AsyncIterator[None]:
        """A timeout, which comes sooner once the server is stopping."""
        deadline = min(asyncio.get_running_loop().time() + seconds, self._last_moment)
        async with asyncio.timeout_at(deadline) as wait:
            self._waits.add(wait)
            try:
                yield
            finally:
                self._waits.remove(wait)

    def begin_closing(self) -> None:
        self.closing.set()
        self._last_moment = asyncio.get_running_loop().time() + LAST_UPLOAD_SECONDS
        for wait in (wait for wait in self._waits if not wait.expired()):
            wait.reschedule(min(wait.when() or 0.0, self._last_moment))
