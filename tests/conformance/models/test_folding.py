"""How near Whisper's folded window comes to the exact one."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from helpers.audio import RATE, read
from helpers.models import search, whisper_checkpoint
from helpers.needs import turbo
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import AsrError, Recognizer
from asr_runtime.models.families.whisper import folding, frontend
from asr_runtime.models.families.whisper.sinks import find_sinks
from asr_runtime.models.loading.builds import build_bundle
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.store.attention import read_attention, write_attention


def test_sinks_found_in_silence_are_the_outliers_of_transformers_on_speech(graphs, sample):
    encoder = transformers.WhisperModel.from_pretrained(whisper_checkpoint("base")).encoder
    features = torch.from_numpy(frontend.log_mel(sample, 3000, 80).T[None])
    with torch.no_grad():
        sizes = encoder(features, output_hidden_states=True).hidden_states[-2][0].norm(dim=1)
    outliers = {frame for frame in range(300, 1498) if sizes[frame] > 10 * sizes.median()}

    sinks = find_sinks(read_attention(graphs("whisper-base", "cpu", "int8")["model"])[0])
    strongest = sorted((frame for frame in sinks if frame >= 300), key=sinks.get)[-12:]
    assert len(strongest) == 12
    assert len(sinks) < 100
    assert set(strongest) <= outliers <= sinks.keys()


def test_folded_scores_stay_near_the_exact_ones_at_any_length(load, speech):
    model = load("whisper-base", "cpu")
    family, talk = model.family, np.concatenate([samples for samples, _ in speech.short(8)])
    divergences = []
    for seconds in (1.1, 2.3, 4.9, 8.2, 13.7, 19.9):
        samples = talk[: round(seconds * RATE)]
        text = search(model, samples, exact=False).tokens
        logprobs = []
        for exact in (True, False):
            window = family.window(samples, exact=exact)
            with model.engine.start(window, 1) as decoder:
                tokens = [*family.opening("en", "transcribe"), *text]
                logits = decoder.advance([tokens], scored=len(text) + 1).logits
                logprobs.append(torch.tensor(logits).log_softmax(dim=1))
        assert len(window.frame_bias) < 50 * seconds + (55 if seconds > 3 else 80)
        divergences += (logprobs[0].exp() * (logprobs[0] - logprobs[1])).sum(dim=1).tolist()
    assert np.mean(divergences) < 0.01


def test_version_1_attention_is_optional_and_damage_is_refused(graphs, sample, tmp_path):
    folder = shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], tmp_path / "bundle")
    file = folder / "attention.json"

    def frames():
        return len(ModelChoice(folder).load().family.window(sample, exact=False).frame_bias)

    file.write_text(json.dumps({"in_silence": [0.05, *[0] * 99] * 15, "of a later release": 1}))
    around_sinks = frames()
    for shares in (["much"] * 1500, [np.nan] * 1500, [10**400] * 1500, [0.1] * 1499, 12):
        file.write_text(json.dumps({"in_silence": shares}))
        with pytest.raises(AsrError, match=r"attention\.json"):
            Recognizer(folder)
    file.unlink()
    assert frames() > around_sinks + 100
    assert words(Recognizer(folder).transcribe(sample)) == SAMPLE_WORDS


def test_a_model_that_was_not_tuned_checks_its_folding_when_it_is_built(monkeypatch, tmp_path):
    def build(name):
        (folder := tmp_path / name).mkdir()
        build_bundle(whisper_checkpoint("base"), folder, "cpu", "int8")
        return ModelChoice(folder).load().family.folding

    assert build("sound") == "usual"
    harmful = folding.Folding(margin=0, stride=700, growth=9, tail=1)
    for name in ("SPARSE", "BRIEF"):
        monkeypatch.setattr(folding, name, harmful)
    assert build("harmed") == "careful"


@pytest.mark.parametrize("name", ["exact", "of a later release"])
def test_a_bundle_can_turn_folding_off(graphs, sample, tmp_path, name):
    folder = shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], tmp_path / "bundle")
    write_attention(folder, read_attention(folder)[0], name)
    assert ModelChoice(folder).load().family.window(sample, exact=False).exact


def test_turbo_folds_without_harm(speech):
    model = ModelChoice(turbo()).load()
    samples = read(speech.folder / "other/1688-142285-0008.flac")
    assert model.family.window(samples, exact=False).frames < 1500 / 3
    assert search(model, samples, exact=False).tokens == search(model, samples).tokens
