"""Finds a path, which is a token or the blank for each frame, and the tokens that it writes."""

from collections.abc import Sequence

import numpy as np

from asr_runtime.models.framewise.family import FramewiseFamily
from asr_runtime.models.framewise.search import Emission, search
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.support.tensors import Floats, Ints


def best_path(logprobs: Floats) -> Ints:
    """The frames are independent, so no beam finds a likelier one."""
    path: Ints = logprobs.argmax(axis=1)
    return path


def biased_path(family: FramewiseFamily, logprobs: Floats, request: DecodeRequest) -> Ints:
    """The best one with the request's hotwords, and in the alphabet of its language."""
    rules = family.rules(request)
    emissions = search(FrameScorer(logprobs), rules, request.beam_size, request.check).emissions
    path = np.full(len(logprobs), family.blank)
    path[[e.frame for e in emissions]] = [e.token for e in emissions]
    # The search gives only each token's first frame. It lasts for as long as it is the likeliest.
    for frame, token in enumerate(best_path(logprobs)[1:].tolist(), 1):
        is_free = path[frame] == family.blank and token not in path[frame + 1 : frame + 2]
        if is_free and token == path[frame - 1]:
            path[frame] = token
    return path


def emissions_along(path: Ints, logprobs: Floats, blank: int) -> list[Emission]:
    """A run of one token is written once, and is as likely as at its best frame."""
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    peaks = np.maximum.reduceat(logprobs[np.arange(len(path)), path], firsts)
    columns = (path[firsts], peaks, firsts, np.diff(firsts, append=len(path)))
    runs = map(Emission, *(column.tolist() for column in columns))
    return [run for run in runs if run.token != blank]


class FrameScorer:
    def __init__(self, logprobs: Floats) -> None:
        self.frames = len(logprobs)
        self._logprobs = logprobs

    def start(self) -> None:
        """It has no state."""

    def advance(
        self, parents: Sequence[int], tokens: Sequence[int | None], frames: Sequence[int]
    ) -> Floats:
        return self._logprobs[list(frames)]
