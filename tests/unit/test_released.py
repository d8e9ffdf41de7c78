"""What users stored with each release still opens. helpers/released.py writes the archives."""

import json
import shutil
import tarfile

import numpy as np
import pytest
from helpers.audio import RATE, SAMPLE
from helpers.needs import HAS_CPU_TARGET, ROOT
from helpers.released import TOKENS, VARIANTS

from asr_runtime import AsrError, Recognizer, Transcript
from asr_runtime.models.loading.choice import ModelChoice

RELEASES = sorted((ROOT / "tests/released").glob("*.tar.xz"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name.split(".")[0])
def stored(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("released"), filter="data")
    return folder


def test_the_first_release_is_kept():
    assert "ced9dd1.tar.xz" in [path.name for path in RELEASES]


def assert_kept(old, new):
    if isinstance(old, dict):
        for name in old.keys() - {"version"}:
            assert_kept(old[name], new[name])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert old == new


def test_a_transcript_opens_whole(stored):
    text = (stored / "transcript.json").read_text("utf-8")
    transcript = Transcript.from_json(text)
    assert len(transcript.segments[0].words) == 9
    assert_kept(json.loads(text), json.loads(transcript.to("json")))


def test_a_transcript_with_speakers_opens_whole():
    text = (ROOT / "tests/released/transcript-2.json").read_text("utf-8")
    transcript = Transcript.from_json(text)
    assert [turn.speaker for turn in transcript.turns] == ["A", "B"]
    assert_kept(json.loads(text), json.loads(transcript.to("json")))


def test_a_transcript_with_doubts_opens_whole_and_counts_as_unedited():
    text = (ROOT / "tests/released/transcript-3.json").read_text("utf-8")
    transcript = Transcript.from_json(text)
    first, second = transcript.segments
    assert (transcript.source, transcript.warnings) == ("../calls/a.wav", ("a warning",))
    assert (first.model, second.starts_paragraph) == ("parakeet-tdt-0.6b-v3", True)
    assert [(w.doubtful, w.alternative) for w in first.words] == [(False, None), (True, "dear")]
    assert_kept(json.loads(text), json.loads(transcript.to("json")))


def test_a_transcript_with_a_digest_still_knows_its_recording(fake):
    text = (ROOT / "tests/released/transcript-4.json").read_text("utf-8")
    transcript = Transcript.from_json(text)
    assert transcript.source_digest == fake.transcribe(SAMPLE).source_digest
    assert_kept(json.loads(text), json.loads(transcript.to("json")))


@pytest.mark.parametrize("target", VARIANTS)
@pytest.mark.parametrize("family", ["whisper", "moonshine"])
def test_a_bundle_gives_the_scores_that_it_gave(stored, sample, family, target):
    folder = stored / f"{family}-{target}"
    if target == "cpu" and not HAS_CPU_TARGET:
        with pytest.raises(AsrError, match="upgrade onnxruntime"):
            Recognizer(folder)
        return
    before = {path: path.read_bytes() for path in folder.iterdir()}
    expected = np.array(json.loads((stored / "scores.json").read_text())[folder.name])
    _, found = ModelChoice(folder).load().logits(sample, TOKENS)
    share = 1e-3 if VARIANTS[target] == "float32" else 0.05  # Processors round differently.
    np.testing.assert_allclose(found[:, :40], expected, atol=share * expected.std())
    assert Recognizer(folder).transcribe(sample[:RATE], word_timestamps=True).duration == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_newer_bundle_is_refused(stored, tmp_path):
    folder = shutil.copytree(stored / "whisper-cpu", tmp_path / "bundle")
    (folder / "manifest.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(AsrError, match=r"format version 99.*upgrade asr-runtime"):
        Recognizer(folder)
