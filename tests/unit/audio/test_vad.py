"""Voice activity, and cutting into spans."""

import numpy as np
import pytest
from helpers.audio import RATE, in_a_hall, join, noise

from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.speech import detector
from asr_runtime.audio.speech.reverberation import HOP, Dereverberator
from asr_runtime.audio.speech.spans import FEWEST_VOICED, SpanCutter
from asr_runtime.engine.graph import silero
from asr_runtime.store.voice_detector import voice_detector_weights


def cut(samples, speech, cuts, pause):
    cutter = SpanCutter((4, 10), pause)
    blocks = zip(np.split(samples, cuts * FRAME), np.split(speech, cuts), strict=True)
    return [span for block in blocks for span in cutter.feed(*block)] + cutter.finish()


def test_the_detectors_fft_is_the_first_layer_of_its_weights():
    file = voice_detector_weights()
    basis = silero._read_ggml(file.read_bytes())["stft.forward_basis_buffer"][:, 0]
    window = noise(576 / RATE, 0.1)
    mirrored = np.pad(window, (0, 64), "reflect")
    parts = (np.split(basis @ mirrored[at : at + 256], 2) for at in (0, 128, 256, 384))
    expected = np.concatenate([np.hypot(*part) for part in parts])
    np.testing.assert_allclose(detector._spectra(window[None]).ravel(), expected, atol=1e-3)


def test_a_sounds_onset_is_kept_and_its_reverberation_is_not():
    burst = join(0.512, noise(0.032, 0.1), 1.024)
    heard = in_a_hall(burst, 0)
    dry = Dereverberator()(heard)[HOP:]
    onset, tail = slice(16 * FRAME, 17 * FRAME), slice(22 * FRAME, 40 * FRAME)
    np.testing.assert_allclose(dry[onset], heard[onset], atol=1e-4)
    assert dry[tail].std() < heard[tail].std() / 3


@pytest.mark.parametrize("seed", range(40))
def test_no_speech_is_lost_or_repeated_whatever_the_blocks(seed):
    random = np.random.default_rng(seed)
    lengths = FEWEST_VOICED + random.geometric(random.choice([0.003, 0.03, 0.2], 30))
    speech = np.repeat((np.arange(30) + seed) % 2, lengths).astype(np.float32)
    samples = random.random(len(speech) * FRAME - int(random.integers(FRAME)), np.float32)
    pause = [0.2, 1.5, None][seed % 3]
    spans = cut(samples, speech, np.array([], int), pause)

    covered = np.zeros(len(samples), int)
    for span in spans:
        place = slice(span.offset, span.offset + len(span.samples))
        assert np.array_equal(span.samples, samples[place])
        assert 0 < span.seconds <= 10
        covered[place] += 1
    assert covered.max() == 1
    assert covered[np.repeat(speech, FRAME)[: len(samples)] > 0].all()
    again = cut(samples, speech, np.sort(random.integers(len(speech), size=200)), pause)
    assert [(s.offset, s.seconds) for s in again] == [(s.offset, s.seconds) for s in spans]


def test_speech_without_a_pause_is_cut_at_its_quietest():
    samples = np.random.default_rng(0).normal(0, 0.1, 400 * FRAME).astype(np.float32)
    samples[200 * FRAME : 204 * FRAME] *= 0.2
    first, second = cut(samples, np.ones(400), np.array([], int), 1)
    assert 200 * FRAME <= second.offset == len(first.samples) <= 204 * FRAME
