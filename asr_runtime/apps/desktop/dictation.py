"""Joins the key, the microphone, the models and the clipboard."""

import logging
import os
import queue
import sys
from contextlib import ExitStack, closing, suppress
from typing import Self

from asr_runtime.apps.desktop.clipboards import QtClipboard, WaylandClipboard
from asr_runtime.apps.desktop.commands import Start, Stop, Toggle
from asr_runtime.apps.desktop.cues import Cue
from asr_runtime.apps.desktop.gestures import Gestures
from asr_runtime.apps.desktop.keyboards import GlobalKeyboard, Keyboard, WaylandKeyboard
from asr_runtime.apps.desktop.pasting import Dictated, Paster
from asr_runtime.apps.desktop.push_to_talk import PushToTalk
from asr_runtime.apps.desktop.remote import Remote
from asr_runtime.apps.desktop.takes import Take
from asr_runtime.audio.reading.load import SAMPLE, load_audio
from asr_runtime.errors import AsrError, reason
from asr_runtime.options import Options
from asr_runtime.pipeline.live.devices import find_device
from asr_runtime.pipeline.live.listener import Listener
from asr_runtime.pipeline.live.stream import Stream
from asr_runtime.pipeline.live.transcripts import joined_up
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.text.scripts import joined
from asr_runtime.transcript import Segment

WAIT_SECONDS = 0.5  # On Windows, Ctrl-C does not interrupt a wait.
COMMANDS: dict[str, type[Start | Stop | Toggle]] = {"start": Start, "stop": Stop, "toggle": Toggle}

log = logging.getLogger("asr_runtime")


class Dictation:
    """Whatever is missing on the desktop is reported before a model is downloaded."""

    def __init__(
        self,
        transcriber: Transcriber,
        options: Options,
        *,
        key: str,
        toggles: bool,
        input_device: str | None,
    ) -> None:
        self._transcriber = transcriber
        self._options = options.updated(partials=False, turn_end="words")
        self._last = ""
        with ExitStack() as stack:
            is_wayland = sys.platform == "linux" and bool(os.environ.get("WAYLAND_DISPLAY"))
            keyboard: Keyboard = WaylandKeyboard() if is_wayland else GlobalKeyboard(key)
            self._keyboard = keyboard
            remote = stack.enter_context(closing(Remote()))
            clipboard = WaylandClipboard() if is_wayland else QtClipboard()
            stack.callback(clipboard.close)
            find_device(input_device)
            self._load_models()
            self.push_to_talk = stack.enter_context(closing(PushToTalk(input_device)))
            self._gestures = Gestures(self.push_to_talk.send, key=key, toggles=toggles)
            self.sees_keys = keyboard.watch(self._gestures)
            self._paster = Paster(
                clipboard, keyboard, self._gestures, self._signal_failure, sees_keys=self.sees_keys
            )
            stack.callback(self._paster.close)
            remote.serve(self._answer)
            self._open = stack.pop_all()

    def run(self) -> None:
        """Until it is interrupted."""
        while self._keyboard.is_connected():
            with suppress(queue.Empty):
                self._hear(self.push_to_talk.takes.get(timeout=WAIT_SECONDS))
        raise AsrError("the desktop has closed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._open.close()

    def _load_models(self) -> None:
        """With a sentence, so that the first dictation is as quick as the rest."""
        with Stream(self._transcriber, self._options) as stream:
            self._transcriber.downloads = False
            log.disabled = True  # It may not be in the language that was given.
            try:
                stream.feed(load_audio(SAMPLE))
                stream.finish()
            finally:
                log.disabled = False

    def _hear(self, take: Take) -> None:
        finals: list[Segment] = []
        try:
            options = self._options.updated(sample_rate=take.sample_rate)
            stream = Stream(self._transcriber, options, hurries=True)
            with stream, Listener(take, stream) as listener:
                finals.extend(e for e in listener if isinstance(e, Segment) and e.text)
        except Exception as error:  # The next dictation may well succeed.
            log.warning("the dictation broke off: %s", reason(error))
            take.is_withheld = True
            self._signal_failure()
        if take.is_discarded or not (text := joined(final.text for final in joined_up(finals))):
            return
        self._last = text
        if take.is_withheld:
            log.warning("nothing was pasted, but `asr-runtime dictate last` prints the text")
        else:
            self._paster.add(Dictated(text, take.began_at))

    def _answer(self, action: str, at: float) -> str:
        if action not in COMMANDS:
            return self._last
        self._gestures.note_remote(at)
        self.push_to_talk.send(COMMANDS[action](at))
        return ""

    def _signal_failure(self) -> None:
        self.push_to_talk.send(Cue.FAILURE)
