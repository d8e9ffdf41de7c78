"""Tells the tracks that are parts of one recording from those that are alternatives.

People on separate tracks mostly take turns. A dub, a commentary or another mix has its speech
where the default track has.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.channels.crosstalk import spread
from asr_runtime.audio.channels.talkers import LEAK, SYLLABLE
from asr_runtime.audio.conditioner import FRAME, FRAME_SECONDS, Conditioner
from asr_runtime.audio.source import MOST_CHANNELS, Source, Track
from asr_runtime.audio.speech.detector import CLEAR_SPEECH, VoiceDetector
from asr_runtime.errors import AudioError
from asr_runtime.support.tensors import Flags

MOST_AT_ONCE = 0.5  # The share of the speech of whichever track has less.
# In seconds. A track is heard until it has had enough speech, or for the longest time.
ENOUGH_SPEECH, LONGEST_HEARING = 30.0, 600.0
SILENT = 1e-6  # A power: 60 dB below full scale.
MOST_NAMED = 8


class _Heard(NamedTuple):
    speech: Flags  # For each frame.
    is_silent: bool


def parts(
    tracks: Sequence[Track],
    default: int,
    open_track: Callable[[int], AbstractContextManager[Source]],
) -> list[int]:
    """The numbers of those to read, with the default's."""
    candidates = [track.number for track in tracks if track.may_be_part]
    heard: dict[int, _Heard] = {}
    for number in [default, *candidates][:MOST_CHANNELS] if candidates else ():
        with suppress(AudioError), open_track(number) as source:
            track = _hear(source)
            is_wanted = track.speech.any() or track.is_silent  # Music would only be in the way.
            if not heard or (is_wanted and all(_take_turns(track, h) for h in heard.values())):
                heard[number] = track
    return sorted({default, *heard})


def others(tracks: Sequence[Track], read: Sequence[int]) -> str:
    """Names those that are not read, if there are any."""
    names = [track.name for track in tracks if track.number not in read]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED} more"]
    return f"it also has {', '.join(names)} (use track= or --track: a number, or all)" * bool(names)


def unread_warning(tracks: Sequence[Track], read: Sequence[int]) -> str:
    which = f"tracks {', '.join(map(str, read))} were" if read[1:] else f"track {read[0]} was"
    return (unread := others(tracks, read)) and f"only sound {which} read; {unread}"


def _hear(source: Source) -> _Heard:
    conditioner, detector = Conditioner(), VoiceDetector()
    clear: list[bool] = []
    powers: list[float] = []
    for block in source.blocks:
        frames = (samples := conditioner.feed(block)).reshape(-1, FRAME)
        powers += frames.var(axis=1).tolist()
        clear += (
            (detector(samples) >= CLEAR_SPEECH).tolist() if samples.any() else [False] * len(frames)
        )
        if (
            sum(clear) * FRAME_SECONDS > ENOUGH_SPEECH
            or len(clear) * FRAME_SECONDS > LONGEST_HEARING
        ):
            break
    if not any(clear):
        return _Heard(np.array(clear, bool), sum(powers) <= SILENT * len(powers))
    # The far side of a meeting comes faintly through the loudspeakers into the microphone.
    levels = spread(np.array(powers, np.float32), SYLLABLE, SYLLABLE)
    return _Heard(np.array(clear) & (levels > LEAK * np.quantile(levels[clear], 0.9)), False)


def _take_turns(one: _Heard, other: _Heard) -> bool:
    length = min(len(one.speech), len(other.speech))
    ours, theirs = one.speech[:length], other.speech[:length]
    return bool((ours & theirs).sum() <= MOST_AT_ONCE * min(ours.sum(), theirs.sum()))
