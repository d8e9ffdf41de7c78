"""Which frames of Whisper's window remain."""

import numpy as np
import pytest
from helpers.audio import RATE, join, noise
from helpers.fake import SENTENCES, say

from asr_runtime.models.families.whisper import folding, frontend
from asr_runtime.models.families.whisper.sinks import find_sinks

FOLDINGS = [value for value in vars(folding).values() if isinstance(value, folding.Folding)]


@pytest.mark.parametrize("seed", range(8 * len(FOLDINGS)))
def test_every_frame_is_accounted_for_and_no_sound_is_folded(seed):
    random, chosen = np.random.default_rng(seed), FOLDINGS[seed % len(FOLDINGS)]
    frames = [1, 2, 1489, 1500, *random.integers(1, 1500, 4)][seed // len(FOLDINGS)]
    levels = np.resize(np.repeat([1, 0.001] * 10, random.integers(1, 40, 20)), frames)
    places = random.choice(1500, 60 if chosen.kept_sinks else 0, replace=False)
    sinks = {int(place): random.random() + 0.01 for place in places}
    positions, counts = folding.fold(levels, chosen, sinks)
    kept = dict(zip(positions.tolist(), counts.tolist(), strict=True))

    assert all(kept[frame] == 1 for frame in [0, 1499, *np.flatnonzero(levels == 1)])
    far = {frame: share for frame, share in sinks.items() if frame >= frames}
    assert sum(count for frame, count in kept.items() if frame not in far) == 1500 - len(far)
    drawn = sum(kept.get(frame, 0) * share for frame, share in far.items())
    assert drawn == pytest.approx(sum(far.values()))


def test_only_quiet_pauses_are_halved_and_attention_goes_back_to_its_time():
    audio = join(say(SENTENCES[0]), 1, say(SENTENCES[1]))
    quiet, noisy = (
        frontend.window(audio + noise(len(audio) / RATE, level), 80, folding.SPARSE, {})
        for level in (0.001, 0.02)
    )
    assert np.array_equal(noisy.stand_ins, np.arange(len(noisy.stand_ins)))
    assert len(noisy.frame_bias) - len(quiet.frame_bias) >= 22

    positions = quiet.inputs["positions"]
    in_audio = np.eye(len(positions), dtype=np.float32)[positions < len(quiet.stand_ins)]
    shares = quiet.over_audio(in_audio)
    assert np.array_equal(shares.argmax(axis=1), positions[: len(shares)])
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-6)


def test_only_clear_peaks_in_the_padding_are_sinks():
    attention = np.full(1500, 1e-4)
    attention[[0, 700, 1499]] = 0.3, 5e-4, 0.3
    assert find_sinks(attention) == {}
    attention[2:30] = 0.01
    assert find_sinks(attention) == {}
    attention[2:30], attention[[700, 1200]] = 1e-4, (0.05, 0.02)
    attention[:300] *= 8  # A liking for a whole stretch makes no sinks of it.
    assert find_sinks(attention) == {700: 0.05, 1200: 0.02}
    assert find_sinks(np.zeros(1500)) == {}
