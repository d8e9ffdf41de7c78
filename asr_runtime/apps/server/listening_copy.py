"""A copy of a recording that every browser can play, and seek in exactly."""

from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import BinaryIO

import soundfile

from asr_runtime.audio.conditioner import Conditioner
from asr_runtime.audio.reading.inputs import open_audio
from asr_runtime.support.tensors import SAMPLE_RATE

PART_BYTES = 2**20


def listening_copy(recording: BinaryIO, check_length: Callable[[float], None]) -> Iterator[bytes]:
    """What the models hear, as FLAC. Any error comes before the first part."""
    conditioner = Conditioner()
    with TemporaryFile() as file:  # FLAC's header is written last.
        with (
            open_audio(recording, SAMPLE_RATE, lambda _: None) as source,
            soundfile.SoundFile(file, "w", SAMPLE_RATE, 1, "PCM_16", format="FLAC") as flac,
        ):
            for block in source.blocks:
                flac.write(conditioner.feed(block))
                check_length(flac.frames / SAMPLE_RATE)
            flac.write(conditioner.finish())
        file.seek(0)
        while part := file.read(PART_BYTES):
            yield part
