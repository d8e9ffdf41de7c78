"""However its models fail, a span is encoded for no more than four times its length."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.audio import RATE, join
from helpers.auto import ENGLISH, JAPANESE, TURKISH, sure_of
from helpers.fake import FakeSpan, say

from asr_runtime import Recognizer
from asr_runtime.models.seam import Fault
from asr_runtime.pipeline.decoding.ensemble import Ensemble

LANGUAGES = ("en", "de", "ja", "tr", "hi")


def failing(model, random):
    def spoil(attempt, call):
        first, last = sorted(random.integers(len(attempt.words) + 1, size=2))
        words = (*attempt.words[:first], *attempt.words[last:])
        return replace(
            attempt,
            words=tuple(sure_of(word, random.uniform(0.1, 1)) for word in words),
            confidence=random.uniform(0.2, 1),
            fault=random.choice([None, Fault.LOOP, Fault.CUT_OFF]),
        )

    model.spoil = spoil
    model.language_of = lambda _: dict(zip(LANGUAGES, random.dirichlet([0.3] * 5), strict=True))


@pytest.mark.parametrize("name", ["auto", "whisper-base"])
def test_models_that_fail_at_random_stay_within_the_budget(hub, monkeypatch, name):
    lengths, encoded = [], []
    begin, decode_span = FakeSpan.__init__, Ensemble.decode_span

    def counted(self, model, samples, exact):
        encoded.append(len(samples) / RATE)
        begin(self, model, samples, exact)

    def measured(self, span, first=None):
        lengths.append(span.seconds)
        return decode_span(self, span, first)

    monkeypatch.setattr(FakeSpan, "__init__", counted)
    monkeypatch.setattr(Ensemble, "decode_span", measured)
    monkeypatch.setattr(
        "asr_runtime.pipeline.running.call.Input.__new__.__defaults__", (measured, None)
    )
    recognizer, shares = Recognizer(name), []
    for seed in range(25):
        random = np.random.default_rng(seed)
        for model in hub.models.values():
            failing(model, random)
        texts = random.choice([ENGLISH, TURKISH, JAPANESE, "brown dog"], 1 + seed % 3)
        audio = join(*(part for text in texts for part in (say(text), random.choice([0.3, 2]))))
        lengths.clear(), encoded.clear()
        result = recognizer.transcribe(audio, verify=bool(seed % 2), word_timestamps=True)
        shares.append(sum(encoded) / sum(lengths))
        times = [t for s in result.segments for word in s.words for t in (word.start, word.end)]
        assert times == sorted(times)
    assert 3.5 < max(shares) <= 4 + 1e-6
