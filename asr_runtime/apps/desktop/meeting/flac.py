"""A FLAC file that is whole at every moment, and can be read while it grows."""

import io
import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np

from asr_runtime.audio.reading.streams import FromHere
from asr_runtime.errors import AsrError, OptionError, reason
from asr_runtime.support.atomic import failure
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

OPENING = b"fLaC\x80\x00\x00\x22"  # Its only metadata follows: 34 bytes of STREAMINFO.
LENGTH_AT = 22  # The last four bytes of the number of samples. Zero means that it is unknown.
LONGEST = 2**32 - 1  # Samples that those hold: 74 hours.
SAVE_AFTER = SAMPLE_RATE // 2
POLL_SECONDS = 0.2

log = logging.getLogger("asr_runtime")


class FlacWriter:
    """What the disk refuses stays in memory, and is tried again."""

    def __init__(self, path: Path, channels: int) -> None:
        self._encoder = encoder = av.CodecContext.create("flac", "w")
        self._layout = "stereo" if channels == 2 else "mono"
        encoder.sample_rate, encoder.format, encoder.layout = SAMPLE_RATE, "s16", self._layout
        encoder.open()
        self._path, self._unsaved = path, bytearray(OPENING + (encoder.extradata or b""))
        self._samples = self._saved_samples = self._size = 0
        self._failure: OSError | None = None
        try:
            self._file = io.FileIO(path, "x")
        except FileExistsError:
            raise OptionError(f"{path} exists; choose another name") from None
        except OSError as error:
            raise failure(f"write {path}", error) from error

    def write(self, samples: Floats) -> None:
        levels = np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)
        frame = av.AudioFrame.from_ndarray(levels.reshape(1, -1), "s16", self._layout)
        frame.rate = SAMPLE_RATE
        self._encode(frame)
        if self._samples >= self._saved_samples + SAVE_AFTER:
            self._save()

    def close(self, waits: Callable[[], bool] = lambda: False) -> None:
        """For as long as it `waits`, it tries to save what the disk has refused."""
        self._encode(None)
        with self._file:
            self._save()
            if self._failure:
                log.warning("waiting for room to finish %s; Ctrl-C gives up its end", self._path)
            while self._failure and waits():
                time.sleep(POLL_SECONDS)
                self._save()
        if self._failure:
            raise AsrError(f"the end of {self._path} is lost: {reason(self._failure)}")

    def _encode(self, frame: av.AudioFrame | None) -> None:
        for packet in self._encoder.encode(frame):
            self._unsaved += bytes(packet)
            self._samples += packet.duration or 0

    def _save(self) -> None:
        """The sound reaches the disk before the header claims it."""
        self._saved_samples = self._samples
        try:
            self._file.seek(self._size)
            while self._unsaved:
                self._size += (count := self._file.write(self._unsaved))
                del self._unsaved[:count]
            os.fsync(self._file.fileno())
            self._file.seek(LENGTH_AT)
            self._file.write((self._samples if self._samples <= LONGEST else 0).to_bytes(4))
        except OSError as error:
            if not self._failure:
                advice = "the sound is kept in memory, so make room"
                log.warning("cannot write %s (%s); %s", self._path, reason(error), advice)
            self._failure = error
        else:
            if self._failure:
                log.info("%s is being written again, and nothing was lost", self._path)
            self._failure = None


class GrowingFlac(io.RawIOBase):
    """Reads it as a pipe, which ends once the file `is_complete`."""

    def __init__(self, path: Path, is_complete: threading.Event) -> None:
        self.name, self._is_complete = path, is_complete
        self._file = io.FileIO(path)

    def read(self, count: int = -1) -> bytes:
        start, was_complete = self._file.tell(), False
        while not (data := bytearray(self._file.read(count))) and not was_complete:
            was_complete = self._is_complete.wait(POLL_SECONDS)
        for at in range(max(LENGTH_AT - start, 0), min(LENGTH_AT + 4 - start, len(data))):
            data[at] = 0  # The length so far would pass for the whole.
        return bytes(data)

    def digest(self) -> str | None:
        """Once it is complete. It may have been renamed by then."""
        self._file.seek(0)
        return FromHere(self._file).digest()

    def close(self) -> None:
        super().close()
        self._file.close()
