"""Fine-tunes as they are really saved. transformers and PEFT are the oracles."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import peft
import pytest
import torch
import transformers
from helpers import random_models
from helpers.audio import SAMPLE
from helpers.commands import run
from helpers.models import whisper_checkpoint
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS
from safetensors.torch import load_file, save_file

from asr_runtime import AsrError, Recognizer
from asr_runtime.models.families import open_family
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.options import Options
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve

GERMAN, TRANSLATE, TRANSCRIBE = 50261, 50358, 50359
TEXT = "Zoë's 3 naïve cafés,  東京 and <b>"


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def tiny_copy(folder, *names):
    folder.mkdir(parents=True)
    for name in ("config.json", "generation_config.json", *names):
        shutil.copyfile(Download(resolve("whisper-tiny")).file(name), folder / name)
    (folder / "model.safetensors").symlink_to(whisper_checkpoint("tiny") / "model.safetensors")
    return folder


@pytest.mark.parametrize("added", ["added_tokens.json", "tokenizer_config.json"])
def test_a_tokenizer_from_transformers_4_equals_the_whole_one(tmp_path, added):
    folder = tiny_copy(tmp_path / "tuned", "vocab.json", "merges.txt", added)
    ours, theirs = (
        open_family(files, "", ()).family.info.vocabulary
        for files in (folder, whisper_checkpoint("tiny"))
    )
    assert ours.encode(TEXT) == theirs.encode(TEXT)
    assert [*map(ours.bytes_of, range(51865))] == [*map(theirs.bytes_of, range(51865))]


@pytest.mark.parametrize("names", [("vocab.json", "merges.txt", "added_tokens.json"), ()])
def test_a_checkpoint_without_tokenizer_json_runs(tmp_path, sample, names):
    folder = tiny_copy(tmp_path / "checkpoint-500", *names)
    assert words(Recognizer(folder).transcribe(sample, hotwords=["fox"])) == SAMPLE_WORDS


def test_a_tokenizer_that_is_not_stock_comes_from_checkpoint_or_the_trainers_folder(tmp_path):
    random_models.whisper(tmp_path / "base")
    shutil.copytree(tmp_path / "base", tuned := tmp_path / "run/checkpoint-500")
    (tuned / "tokenizer.json").unlink()
    with pytest.raises(AsrError, match=r"has no tokenizer\.json.*--checkpoint"):
        Recognizer(tuned)
    Recognizer(tuned, checkpoint=tmp_path / "base")
    shutil.copy(tmp_path / "base/tokenizer.json", tuned.parent)
    Recognizer(tuned)


def adapt(folder, **settings):
    base = random_models.whisper(folder / "base")
    settings = {"r": 4, "lora_alpha": 12, "target_modules": ["q_proj", "v_proj"]} | settings
    model = peft.get_peft_model(base, peft.LoraConfig(**settings))
    for parameter in filter(lambda each: each.requires_grad, model.parameters()):
        parameter.data += torch.randn_like(parameter) * 0.1
    model.save_pretrained(folder / "lora", save_embedding_layers=False)
    edit(folder / "lora/adapter_config.json", base_model_name_or_path=str(folder / "base"))
    # transformers cannot run a convolution that is still wrapped.
    return (model.merge_and_unload() if "conv1" in settings["target_modules"] else model).eval()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"use_rslora": True, "rank_pattern": {"v_proj": 2}, "alpha_pattern": {"v_proj": 5}},
        {"use_dora": True, "target_modules": ["fc1", "out_proj"], "bias": "all"},
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["conv1"]},
        {"target_modules": ["proj_out"], "modules_to_save": ["fc2"]},
    ],
    ids=["plain", "patterns", "dora", "embedding", "convolution", "output"],
)
def test_a_lora_adapter_is_merged(tmp_path, sample, settings):
    oracle = adapt(tmp_path, **settings)
    model = ModelChoice(tmp_path / "lora", "float32").load()
    tokens = [*model.family.opening(None, "transcribe"), 5, 6, 7]
    features = transformers.WhisperFeatureExtractor()(sample, sampling_rate=16_000)
    inputs = {"input_features": torch.tensor(np.array(features["input_features"]))}
    with torch.no_grad():
        expected = oracle(**inputs, decoder_input_ids=torch.tensor([tokens])).logits[0, -4:]
    np.testing.assert_allclose(model.logits(sample, tokens[-3:])[1], expected, atol=2e-3)
    plain = ModelChoice(tmp_path / "base", "float32").load().logits(sample, tokens[-3:])[1]
    assert np.abs(plain - expected.numpy()).max() > 0.05


def test_an_adapter_never_runs_its_base_model_in_silence(tmp_path, sample):
    def logits(folder):
        return ModelChoice(tmp_path / folder, "float32").load().logits(sample, [5, 6, 7])[1]

    adapt(tmp_path)
    for folder in ("base", "lora"):
        shutil.copytree(tmp_path / folder, tmp_path / "both", dirs_exist_ok=True)
    np.testing.assert_array_equal(logits("both"), logits("lora"))
    save_file({}, tmp_path / "lora/adapter_model.safetensors")
    with pytest.raises(AsrError, match="has no weights, so it would change nothing"):
        logits("lora")


def test_an_adapter_whose_base_has_moved_takes_checkpoint(tmp_path):
    adapt(tmp_path)
    moved = (tmp_path / "base").rename(tmp_path / "moved")
    with pytest.raises(AsrError, match=r"is an adapter for.*--checkpoint"):
        Recognizer(tmp_path / "lora")
    export = ["asr-runtime", "export", tmp_path / "lora", "--precision", "float32"]
    assert run(*export, "--checkpoint", moved, "-o", tmp_path / "bundle").returncode == 0
    random_models.whisper(moved, encoder_layers=1)
    with pytest.raises(AsrError, match="which its base model lacks"):
        Recognizer(tmp_path / "lora", checkpoint=moved)


@pytest.mark.parametrize(
    "fields",
    [{"peft_type": "ADALORA"}, {"init_lora_weights": "pissa"}, {"layer_replication": [[0, 1]]}],
)
def test_other_adapters_are_refused(tmp_path, fields):
    adapt(tmp_path)
    edit(tmp_path / "lora/adapter_config.json", **fields)
    with pytest.raises(AsrError, match="merge_and_unload"):
        Recognizer(tmp_path / "lora")


@pytest.mark.parametrize(
    ("folder", "stem", "pickle"),
    [("base", "model", "pytorch_model.bin"), ("lora", "adapter_model", "adapter_model.bin")],
)
def test_the_command_that_converts_pickled_weights_works(tmp_path, folder, stem, pickle):
    adapt(tmp_path)
    torch.save(load_file(file := tmp_path / folder / f"{stem}.safetensors"), file.with_name(pickle))
    file.unlink()
    with pytest.raises(AsrError, match=f"only in {pickle}") as caught:
        Recognizer(file.parent)
    _, *arguments = shlex.split(re.search("`(.*)`", str(caught.value))[1])
    subprocess.run([sys.executable, *arguments], check=True)
    Recognizer(file.parent)


def test_weights_that_diverged_in_training_are_refused(tmp_path):
    random_models.whisper(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    weights["model.encoder.layers.1.fc1.weight"][3, 3] = torch.nan
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(AsrError, match=r"fc1\.weight' has values that are not finite"):
        Recognizer(tmp_path)


@pytest.mark.parametrize(
    ("generation", "config", "card", "expected"),
    [
        ({}, {}, (), (None, "transcribe")),  # OpenAI's own config.json forces English.
        ({"language": "german"}, {}, (), ("de", "transcribe")),
        ({"language": "<|en|>", "task": "translate"}, {}, (), ("en", "translate")),
        ({"forced_decoder_ids": [[1, GERMAN], [2, TRANSLATE]]}, {}, (), ("de", "translate")),
        ({}, {"forced_decoder_ids": [[1, GERMAN], [2, TRANSCRIBE]]}, (), ("de", "transcribe")),
        (
            {"forced_decoder_ids": [[1, 50259]], "_from_model_config": True},
            {},
            (),
            (None, "transcribe"),
        ),
        ({"language": "Klingon"}, {"forced_decoder_ids": None}, (), (None, "transcribe")),
        ({}, {}, ("de",), ("de", "transcribe")),
        ({}, {}, ("de", "fr"), (None, "transcribe")),
    ],
)
def test_what_a_checkpoint_declares(tmp_path, generation, config, card, expected):
    folder = tiny_copy(tmp_path / "tuned", "tokenizer.json")
    edit(folder / "generation_config.json", **generation)
    edit(folder / "config.json", **config)
    family = open_family(folder, "tuned", card).family
    assert (family.info.usual_language, family.info.usual_task) == expected


def test_a_declared_language_is_only_the_default(tmp_path, sample):
    folder = tiny_copy(tmp_path / "tuned", "tokenizer.json")
    edit(folder / "generation_config.json", language="german")
    tuned = Recognizer(folder)
    found = [tuned.transcribe(sample, language=asked).language for asked in (None, "auto", "fr")]
    assert found == ["de", "en", "fr"]
    assert (
        json.loads(run("transcribe", SAMPLE, "-m", folder, "-f", "json").stdout)["language"] == "de"
    )


def large_shape(folder, decoder_layers, card):
    random_models.whisper(folder, encoder_layers=32, decoder_layers=decoder_layers, d_model=16)
    (folder / "README.md").write_text(f"---\nlanguage: {card}\n---\n")
    return ModelChoice(folder, "float32").load().info


def test_distil_large_is_english_only(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "asr_runtime.models.seq2seq.loader.Seq2SeqLoader.calibrate", lambda *_, **__: None
    )
    info = large_shape(tmp_path, 2, "en")
    assert DecodeConfig(info, Options()).given_language == "en"
    with pytest.raises(AsrError, match="does not know German"):
        DecodeConfig(info, Options(language=("de",)))


def test_turbo_warns_that_it_does_not_translate(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "asr_runtime.models.seq2seq.loader.Seq2SeqLoader.calibrate", lambda *_, **__: None
    )
    info = large_shape(tmp_path, 4, "[en, de]")
    assert DecodeConfig(info, Options()).warnings == []
    assert "not trained to translate" in DecodeConfig(info, Options(task="translate")).warnings[0]
