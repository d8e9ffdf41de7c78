"""A CTC model's graph as a SpeechModel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.session import open_encoder
from asr_runtime.models.ctc.alignment import CtcAligner, Spellings
from asr_runtime.models.ctc.family import CtcFamily
from asr_runtime.models.ctc.search import best_path, biased_path, emissions_along
from asr_runtime.models.framewise.family import SECONDS_BEFORE_RELOAD
from asr_runtime.models.framewise.search import Emission
from asr_runtime.models.framewise.span import FramewiseSpan
from asr_runtime.models.seam import Attempt, DecodeRequest
from asr_runtime.support.tensors import SAMPLE_RATE, Floats, check_finite
from asr_runtime.text.scripts import letters
from asr_runtime.text.words import TimedWord, Words, words_after

MOST_DRIFT = 0.16  # Seconds.


class CtcModel:
    def __init__(self, family: CtcFamily, bundle: Path, placement: Placement) -> None:
        self.family = family
        self.encoder = open_encoder(bundle, placement)
        self.info = replace(
            family.info,
            aligns_text=True,
            cores=placement.threads if placement.device == "cpu" else 1,
            seconds_before_reload=SECONDS_BEFORE_RELOAD,
        )

    @contextmanager
    def encode(
        self, samples: Floats, *, exact: bool = False, beam_size: int = 1
    ) -> Iterator[CtcSpan]:
        logits = self._run(self.family.features(samples))
        yield CtcSpan(self, _log_softmax(logits), len(samples) / SAMPLE_RATE)

    def logits(
        self, samples: Floats, tokens: Sequence[int] | None = None
    ) -> tuple[Sequence[int], Floats]:
        """Each token is followed by its frame. The scores are frame 0's, and then theirs."""
        with self.encode(samples) as span:
            if tokens is None:
                tokens = [n for e in span.search(DecodeRequest()) for n in (e.token, e.frame)]
            return tokens, span.logprobs[[0, *tokens[1::2]]]

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.family)

    def _run(self, features: Floats) -> Floats:
        inputs, frames = {"features": features[None]}, None
        if "feature_mask" in self.encoder.inputs and (window := self.family.fixed_window):
            padding = ((0, 0), (0, window.feature_frames - len(features)), (0, 0))
            inputs["feature_mask"] = np.ones((1, len(features), 1), np.float32)
            inputs = {name: np.pad(array, padding) for name, array in inputs.items()}
            frames = len(features) // window.subsampling
        logits: Floats = self.encoder.run(inputs)[0][0, :frames]
        return logits


class CtcSpan(FramewiseSpan):
    def __init__(self, model: CtcModel, logprobs: Floats, seconds: float) -> None:
        self.logprobs = logprobs  # [frames, tokens]
        self._model, self._family, self._seconds = model, model.family, seconds

    def decode(self, request: DecodeRequest) -> Attempt:
        """No frame depends on the text so far, so a prefix is decoded again and then left out."""
        words = self._within_audio(self._words(self.search(request)))
        if request.resumes_at is None:
            words = words_after(request.prefix, words)
        else:
            words = _resumed(words, request.prefix, request.resumes_at)
        logprobs = [logprob for word in words for logprob in word.logprobs]
        return self._attempt(request.prefix, words, logprobs)

    def search(self, request: DecodeRequest) -> list[Emission]:
        request.check()
        if request.hotwords or self._family.alphabet(request.language):
            path = biased_path(self._family, self.logprobs, request)
        else:
            path = best_path(self.logprobs)
        return emissions_along(path, self.logprobs, self._family.blank)

    def aligner(self) -> CtcAligner:
        return CtcAligner(self._model.family, self._model.spellings, self.logprobs)

    def _within_audio(self, words: Words) -> Words:
        last = self._seconds
        return tuple(w._replace(start=min(w.start, last), end=min(w.end, last)) for w in words)


def _resumed(words: Words, prefix: Sequence[TimedWord], seconds: float) -> Words:
    """Those that lie mostly after that time, and are not the prefix's last word heard again."""
    count = sum(word.start + word.end <= 2 * seconds for word in words)
    last = [letters(word.text) for word in prefix[-1:]]
    before, after = ([letters(w.text) for w in part] for part in (words[:count], words[count:]))
    # A word's time moves by a frame or so as more of the audio is heard.
    has_moved = bool(last) and after[:1] == last != before[-1:]
    return words[count + (has_moved and words[count].start < seconds + MOST_DRIFT) :]


def _log_softmax(logits: Floats) -> Floats:
    """In place."""
    peaks = logits.max(axis=1, keepdims=True)
    check_finite(float(peaks.sum()))
    logits -= peaks
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits
