"""Whisper's folded window: which frames remain, and how near it comes to the exact one."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from support import (
    RATE,
    SAMPLE_WORDS,
    SENTENCES,
    decode,
    join,
    noise,
    say,
    whisper_checkpoint,
    words,
)

from asr_runtime import AsrError, Recognizer
from asr_runtime.families.whisper import folding, frontend
from asr_runtime.families.whisper.sinks import find_sinks
from asr_runtime.model import ModelChoice
from asr_runtime.store.attention import read_attention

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


def test_sinks_found_in_silence_are_the_outliers_of_transformers_on_speech(graphs, sample):
    encoder = transformers.WhisperModel.from_pretrained(whisper_checkpoint("base")).encoder
    features = torch.from_numpy(frontend.log_mel(sample, 3000, 80).T[None])
    with torch.no_grad():
        sizes = encoder(features, output_hidden_states=True).hidden_states[-2][0].norm(dim=1)
    outliers = {frame for frame in range(300, 1498) if sizes[frame] > 10 * sizes.median()}

    sinks = find_sinks(read_attention(graphs("whisper-base", "cpu", "int8")["model"]))
    strongest = sorted((frame for frame in sinks if frame >= 300), key=sinks.get)[-12:]
    assert len(strongest) == 12
    assert len(sinks) < 100
    assert set(strongest) <= outliers <= sinks.keys()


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


def test_folded_scores_stay_near_the_exact_ones_at_any_length(load, speech):
    model = load("whisper-base", "cpu")
    family, talk = model.family, np.concatenate([samples for samples, _ in speech.short(8)])
    divergences = []
    for seconds in (1.1, 2.3, 4.9, 8.2, 13.7, 19.9):
        samples = talk[: round(seconds * RATE)]
        text = decode(model, samples, exact=False).tokens
        logprobs = []
        for exact in (True, False):
            window = family.window(samples, exact=exact)
            with model.engine.start(window, 1) as decoder:
                tokens = [*family.opening("en", "transcribe"), *text]
                logits = decoder.advance([tokens], scored=len(text) + 1).logits
                logprobs.append(torch.tensor(logits).log_softmax(dim=1))
        assert len(window.frame_bias) < 50 * seconds + (55 if seconds > 3 else 80)
        divergences += (logprobs[0].exp() * (logprobs[0] - logprobs[1])).sum(dim=1).tolist()
    assert np.mean(divergences) < 0.01  # 0.005; without the sinks it is 0.014.


def test_version_1_attention_is_optional_and_damage_is_refused(graphs, sample, tmp_path):
    folder = shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], tmp_path / "bundle")
    file = folder / "attention.json"

    def frames():
        return len(ModelChoice.parse(folder).load().family.window(sample, exact=False).frame_bias)

    file.write_text(json.dumps({"in_silence": [0.05, *[0] * 99] * 15, "of a later release": 1}))
    around_sinks = frames()
    for shares in (["much"] * 1500, [np.nan] * 1500, [10**400] * 1500, [0.1] * 1499, 12):
        file.write_text(json.dumps({"in_silence": shares}))
        with pytest.raises(AsrError, match=r"attention\.json"):
            Recognizer(folder)
    file.unlink()
    assert frames() > around_sinks + 100
    assert words(Recognizer(folder).transcribe(sample)) == SAMPLE_WORDS
