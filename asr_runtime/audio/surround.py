"""Mixes surround sound down for its dialogue, which lies in the centre channel."""

from collections.abc import Iterable, Iterator

import numpy as np

from asr_runtime.audio.source import Block
from asr_runtime.tensors import Floats

CENTRE = "FC"
SIDE_GAIN = 1.0
# While the centre is in use, the others are turned down this far: not off, since a voice may be
# there too. A centre that is this much weaker than the loudest of them is not in use.
DUCKED_GAIN = 0.05
UNUSED = 0.1
HOLD_SECONDS = 4.0  # So that music does not swell in each pause of the dialogue.
FADE_SECONDS = 0.05


def dialogue(blocks: Iterable[Block]) -> Iterator[Block]:
    """Blocks without a centre channel pass unchanged."""
    gain, unused_seconds = None, np.inf
    for block in blocks:
        if CENTRE not in block.layout or not len(block.samples):
            yield block
            continue
        centre = block.samples[:, block.layout.index(CENTRE)]
        # The subwoofer's too: FLAC calls any six channels 5.1, even six microphones.
        sides = block.samples[:, [name != CENTRE for name in block.layout]]
        is_used = _level(centre) > UNUSED * _level(sides)
        unused_seconds = 0 if is_used else unused_seconds + block.seconds
        wanted = DUCKED_GAIN if unused_seconds <= HOLD_SECONDS else SIDE_GAIN
        fade = [0, FADE_SECONDS * block.rate], [gain or wanted, wanted]
        gains, gain = np.interp(np.arange(len(centre)), *fade).astype(np.float32), wanted
        mean = (centre + gains * sides.sum(axis=1)) / (1 + gains * sides.shape[1])
        yield Block(mean[:, None], block.rate)


def _level(samples: Floats) -> float:
    """Of the loudest channel. Differences leave out rumble."""
    return float(np.diff(samples, axis=0, prepend=samples[:1]).std(axis=0).max())
