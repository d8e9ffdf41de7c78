"""Mixes surround sound down for its dialogue, which lies in the centre channel.

Several formats give any recording of 3 to 8 channels a surround layout, so the sound decides: a
voice outside the centre means that these are microphones, which all count alike.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from asr_runtime.audio.conditioner import FRAME, mix_down
from asr_runtime.audio.resampling import resampled
from asr_runtime.audio.source import Block
from asr_runtime.audio.speech.detector import CLEAR_SPEECH, VoiceDetector
from asr_runtime.support.tensors import Floats

CENTRE = "FC"
SIDE_GAIN = 1.0
# While the centre is in use, the others are turned down this far: not off, since a voice may be
# there too. A centre that is this much weaker than the loudest of them is not in use.
DUCKED_GAIN = 0.05
UNUSED = 0.1
HOLD_SECONDS = 4.0  # So that music does not swell in each pause of the dialogue.
FADE_SECONDS = 0.05
SIDE_VOICE = 0.7  # Of the centre's level. A film's dialogue spills into the others by less.
FEWEST_VOICE_FRAMES = 8
VOICE_HOLD_SECONDS = 10.0  # Not for good, since a film has the odd voice off screen.


def dialogue(blocks: Iterable[Block]) -> Iterator[Block]:
    """Blocks without a centre channel pass unchanged."""
    for has_centre, run in groupby(blocks, lambda block: CENTRE in block.layout):
        mix = _mixed if has_centre else iter
        yield from mix(run)


def _mixed(blocks: Iterable[Block]) -> Iterator[Block]:
    gain = None
    unused_seconds = voiceless_seconds = np.inf
    for block, has_voice in _judged(resampled(blocks)):
        centre, sides = _divided(block)
        is_used = _levels(centre) > UNUSED * _levels(sides).max()
        unused_seconds = 0 if is_used else unused_seconds + block.seconds
        voiceless_seconds = 0 if has_voice else voiceless_seconds + block.seconds
        is_ducked = unused_seconds <= HOLD_SECONDS and voiceless_seconds > VOICE_HOLD_SECONDS
        wanted = DUCKED_GAIN if is_ducked else SIDE_GAIN
        fade = [0, FADE_SECONDS * block.rate], [gain or wanted, wanted]
        gains, gain = np.interp(np.arange(len(centre)), *fade).astype(np.float32), wanted
        weights = np.where(np.array(block.layout) == CENTRE, np.float32(1), gains[:, None])
        samples = block.samples * weights / weights.mean(axis=1, keepdims=True)
        yield Block(samples.mean(axis=1, keepdims=True) if is_ducked else samples, block.rate)


def _judged(blocks: Iterable[Block]) -> Iterator[tuple[Block, bool]]:
    """Each with whether it or the next has a voice at the sides, whose start is noticed late."""
    detector, held, had_voice = VoiceDetector(), None, False
    for block in blocks:
        has_voice = _has_side_voice(block, detector)
        if held:
            yield held, had_voice or has_voice
        held, had_voice = block, has_voice
    if held:
        yield held, had_voice


def _has_side_voice(block: Block, detector: VoiceDetector) -> bool:
    centre, sides = _divided(block)
    clear = detector(mix_down(sides)) >= CLEAR_SPEECH
    if clear.sum() < FEWEST_VOICE_FRAMES:
        return False
    spoken = np.repeat(clear, FRAME)[: len(centre)]
    return bool(_levels(sides[spoken]).max() > SIDE_VOICE * _levels(centre[spoken]))


def _divided(block: Block) -> tuple[Floats, Floats]:
    """The centre, and the others with the subwoofer's, which may be a microphone too."""
    sides = block.samples[:, [name != CENTRE for name in block.layout]]
    return block.samples[:, block.layout.index(CENTRE)], sides


def _levels(samples: Floats) -> Floats:
    """Differences leave out rumble."""
    levels: Floats = np.diff(samples, axis=0, prepend=samples[:1]).std(axis=0)
    return levels
