"""Any mutation of what our own parsers read gives a result or an AsrError."""

import io
import json
import random
import shutil
from contextlib import suppress

import pytest
import soundfile
from helpers.audio import RATE, SAMPLE, Pipe, noise
from helpers.needs import ROOT

from asr_runtime import AsrError, Transcript, load_audio
from asr_runtime.apps.evaluation.clips import load_clips
from asr_runtime.apps.evaluation.speakers import read_rttm
from asr_runtime.store.bundle import Manifest, check_bundle, write_manifest
from asr_runtime.text.files import read_text, split_terms
from asr_runtime.transcript.writers import FORMATS

PIECES = [
    b"\0",
    b"\xff" * 4,
    b"\0" * 4,
    b'"',
    b"\n",
    b"\r",
    b",",
    b"\t",
    b"[" * 2000,
    b"\\ud800",
    b"-",
]
VALUES = [
    None,
    True,
    -1,
    1e308,
    10**400,
    float("nan"),
    "",
    "\0",
    "\ud800",
    "x" * 5000,
    [],
    {},
    [[]],
]


def mutations(data, count, within=None):
    chance = random.Random(0)
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(min(within or len(changed), len(changed)) + 1)
            new = chance.choice([*PIECES, b"", *(chance.randbytes(n) for n in (1, 1, 1, 2, 4))])
            changed[at : at + chance.choice([len(new), len(new), 0, 9, len(changed)])] = new
        yield bytes(changed)


def with_each_value_replaced(value):
    yield from VALUES
    places = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for place in list(places)[: 2 if isinstance(value, list) else None]:
        for new in with_each_value_replaced(value[place]):
            (copy := value.copy())[place] = new
            yield copy


def json_mutations(value, count):
    yield from (json.dumps(changed).encode() for changed in with_each_value_replaced(value))
    yield from mutations(json.dumps(value).encode(), count)


def assert_survives(read, inputs):
    """Both outcomes must occur, or the mutations would show nothing."""
    outcomes = []
    for data in inputs:
        outcomes.append(False)
        try:
            with suppress(AsrError):
                read(data)
                outcomes[-1] = True
        except Exception as error:
            raise AssertionError(f"{error!r} for {data[:600]}") from error
    assert {*outcomes} == {False, True}


@pytest.fixture
def saved(tmp_path):
    def save(data, name="file"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("opened", [io.BytesIO, Pipe])
@pytest.mark.parametrize(
    ("format", "subtype"), [("WAV", "PCM_16"), ("WAVEX", "FLOAT"), ("RF64", "PCM_24")]
)
def test_wav_headers(format, subtype, opened):
    soundfile.write(file := io.BytesIO(), noise(0.05, 0.1), RATE, subtype, format=format)
    assert_survives(lambda data: load_audio(opened(data)), mutations(file.getvalue(), 200, 110))


def test_json_transcripts():
    def convert(data):
        transcript = Transcript.from_json(data)
        for format in FORMATS:
            with suppress(AsrError):
                transcript.to(format).encode()

    stored = json.loads((ROOT / "tests/released/transcript-2.json").read_bytes())
    assert_survives(convert, json_mutations(stored, 500))


def test_test_set_manifests(saved, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "a.flac")
    row = {"audio_filepath": "a.flac", "text": "one", "lang": "en", "offset": 1, "duration": 2}
    tables = (f'file{d}text{d}offset\na.flac{d}"one, two"{d}1\na.flac{d}three{d}\n' for d in ",\t")
    inputs = [*json_mutations(row, 150), *(m for t in tables for m in mutations(t.encode(), 150))]
    assert_survives(lambda data: load_clips(saved(data)), inputs)


def test_bundle_manifests(saved, tmp_path):
    saved(b"graph", "encoder.onnx")
    write_manifest(tmp_path, Manifest("cpu", "int8", "a/b", None, "MIT", ("en",)))
    inputs = json_mutations(json.loads((tmp_path / "manifest.json").read_bytes()), 300)
    assert_survives(lambda data: check_bundle(saved(data, "manifest.json").parent), inputs)


def test_rttm(saved):
    line = b"SPEAKER call 1 0.50 2.25 <NA> <NA> A <NA> <NA>\n"
    assert_survives(lambda data: read_rttm(saved(data)), mutations(line * 2, 200))


def test_hotword_lists(saved, fake):
    def use(data):
        fake.transcribe([], hotwords=split_terms(read_text(saved(data))))

    assert_survives(use, mutations('Zoë Ng, "Smith, Jones"\r\nKubernetes;東京\n'.encode(), 200))
