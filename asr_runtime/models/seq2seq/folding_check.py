"""Finds the quickest folding that leaves a model's probabilities near its exact window's."""

import numpy as np

from asr_runtime.audio.reading.load import SAMPLE, load_audio
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.models.seq2seq.model import Seq2SeqModel
from asr_runtime.support.tensors import SAMPLE_RATE, Floats, divergences

# whisper-base and small reach 0.011 here. Foldings that harm large-v3-turbo reach 0.13 or more.
MOST_DIVERGENCE = 0.03
MOST_TOKENS = 24


def choose_folding(model: Seq2SeqModel) -> str:
    family, clips = model.family, _hard_clips()
    *shortcuts, exact = family.foldings
    expected = [_scores(model, clip, None) for clip in clips]
    for family.folding in shortcuts:
        moved = [
            divergences(logits, _scores(model, clip, tokens)[1])
            for clip, (tokens, logits) in zip(clips, expected, strict=True)
        ]
        if np.concatenate(moved).mean() <= MOST_DIVERGENCE:
            return family.folding
    return exact


def _hard_clips() -> list[Floats]:
    """Noisy, brief and garbled. On clear speech a model is too sure for an error to show."""
    speech, random, second = load_audio(SAMPLE), np.random.default_rng(0), SAMPLE_RATE

    def noisy(samples: Floats, level: float) -> Floats:
        return (samples + random.normal(0, level * samples.std(), len(samples))).astype(np.float32)

    pause = np.zeros(second // 2, np.float32)
    return [
        noisy(speech, 0.5),
        np.pad(speech[: 3 * second // 2], second // 4),
        np.concatenate(
            [noisy(speech[second:], 0.1), pause, noisy(speech[:-second:-1], 0.1), speech / 5]
        ),
    ]


def _scores(
    model: Seq2SeqModel, samples: Floats, tokens: tuple[int, ...] | None
) -> tuple[tuple[int, ...], Floats]:
    """Folded and along these tokens, or else exact and along its own."""
    with model.encode(samples, exact=tokens is None) as span:
        if tokens is None:
            tokens = span.search(DecodeRequest()).tokens[:MOST_TOKENS]
            span.decoder.rewind(0)
        given = [*model.family.opening(None, "transcribe"), *tokens]
        logits = span.decoder.advance([given], scored=len(tokens) + 1).logits
        return tokens, np.delete(logits, model.family.suppressed_arrays[0], axis=1)
