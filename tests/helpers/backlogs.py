"""Puts the scheduler into a state, which sleeping would give only on an idle machine."""

import itertools
import threading
from unittest.mock import patch

from asr_runtime.pipeline.running.scheduler import Scheduler
from helpers.commands import wait_until


def wait_for_workers():
    wait_until(lambda: all(thread.name != "asr-runtime-worker" for thread in threading.enumerate()))


def with_backlog(recognizer, model, clips, **options):
    """Their results. While it has every core, the fake model lets the reader get ahead of it."""
    scheduler, spoil = recognizer._transcriber._resources.scheduler(), model.spoil
    numbers, is_all, hear = itertools.count(1), threading.Event(), Scheduler.hear

    def counted(*given):
        result = hear(*given)
        if next(numbers) == len(clips):
            is_all.set()
        return result

    def is_behind():
        with scheduler._lock:
            return scheduler.models.is_narrow or scheduler._backlog > scheduler.models.cores

    def held(attempt, call):
        wait_until(lambda: is_all.is_set() or is_behind())
        return spoil(attempt, call)

    wait_for_workers()
    with patch.object(Scheduler, "hear", counted), patch.object(model, "spoil", held):
        return list(recognizer.transcribe_many(clips, **options))
