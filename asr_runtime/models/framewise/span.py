"""What the spans of transducers and CTC models share: from tokens at frames to an attempt."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from asr_runtime.models.framewise.family import FramewiseFamily
from asr_runtime.models.framewise.search import Emission
from asr_runtime.models.seam import Attempt
from asr_runtime.text.words import TimedWord, Words, timed_words


class FramewiseSpan:
    _family: FramewiseFamily

    def language_probs(self, languages: Sequence[str]) -> dict[str, float]:
        return {}

    def no_speech_prob(self) -> None:
        return None

    def _words(self, emissions: Iterable[Emission]) -> Words:
        family, vocabulary = self._family, self._family.info.vocabulary
        written = [emission for emission in emissions if vocabulary.bytes_of(emission.token)]

        def times(words: list[list[int]]) -> Iterable[tuple[float, float]]:
            """None reaches into the next."""
            firsts, lasts = ([written[places[at]] for places in words] for at in (0, -1))
            starts = [max(e.frame * family.frame_seconds - family.lead, 0.0) for e in firsts]
            stops = (e.frame + max(e.duration, 1) for e in lasts)
            ends = [stop * family.frame_seconds + family.tail for stop in stops]
            return list(zip(starts, map(min, ends, [*starts[1:], math.inf]), strict=True))

        tokens, logprobs = tuple(e.token for e in written), tuple(e.logprob for e in written)
        return timed_words(vocabulary, tokens, logprobs, times)

    def _attempt(
        self, prefix: Sequence[TimedWord], words: Words, logprobs: Sequence[float]
    ) -> Attempt:
        """With no time before the prefix's end."""
        known = prefix[-1].end if prefix else 0.0
        kept = tuple(w._replace(start=max(w.start, known), end=max(w.end, known)) for w in words)
        confidence = math.exp(self._family.doubt_weight * fmean(logprobs or [0]))
        return Attempt(words=kept, confidence=confidence)
