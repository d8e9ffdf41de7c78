"""Puts the scheduler into a state, which sleeping would give only on an idle machine."""

import itertools
import threading
from unittest.mock import patch

from asr_runtime.pipeline.running.prefetcher import Prefetcher
from asr_runtime.pipeline.running.scheduler import Scheduler
from asr_runtime.pipeline.running.worker import Worker
from helpers.commands import wait_until


def wait_for_workers():
    wait_until(lambda: all(thread.name != "asr-runtime-worker" for thread in threading.enumerate()))


def with_backlog(recognizer, clips, **options):
    """Their results. No worker begins until there is a span for each clip."""
    numbers, are_queued = itertools.count(1), threading.Event()
    hear, begin = Scheduler.hear, Worker.begin

    def counted(*given):
        result = hear(*given)
        if next(numbers) == len(clips):
            are_queued.set()
        return result

    def held(*given, **named):
        assert are_queued.wait(60)
        begin(*given, **named)

    wait_for_workers()
    with (
        patch.object(Prefetcher, "_has_room", lambda reader: not reader._is_closed),
        patch.object(Scheduler, "hear", counted),
        patch.object(Worker, "begin", held),
    ):
        try:
            return list(recognizer.transcribe_many(clips, **options))
        finally:
            are_queued.set()  # After a failure, the rest never come.
