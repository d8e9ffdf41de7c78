"""Runs `transcribe` in this process, where it is quick and can be stopped at a chosen point."""

import itertools
from contextlib import suppress

import pytest
import soundfile

from asr_runtime.apps.cli import transcribe
from asr_runtime.apps.cli.screen import Screen
from helpers.audio import RATE, join
from helpers.fake import say

GAP = 3.5  # Seconds. Long enough for each sentence to be given out before the next.


def speech(texts, gap=GAP):
    return join(0.5, *(part for text in texts for part in (say(text), gap)))


def record(path, *texts):
    soundfile.write(path, speech(texts), RATE)


def rerun(*arguments):
    return transcribe._run(["-m", "whisper-base", *map(str, arguments)])


def rerun_with(event, after, *arguments):
    """`event` is called once that many segments have been shown. None if it was interrupted."""
    shown, show = itertools.count(1), Screen.segment

    def segment(*given):
        show(*given)
        if next(shown) == after:
            event()

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Screen, "segment", segment)
        return rerun(*arguments)
    return None


def ctrl_c():
    raise KeyboardInterrupt
