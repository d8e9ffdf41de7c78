"""Damaged bundles, scores that are not numbers, and forked children."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from helpers.audio import SAMPLE, join
from helpers.commands import assert_one_line, run
from helpers.needs import posix_only
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import AsrError, Recognizer
from asr_runtime.store import checksums

FORKING = """
import multiprocessing, os, sys
import numpy as np
from asr_runtime import Recognizer, load_audio

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, range(os.cpu_count()))
sample = np.pad(load_audio(sys.argv[1]), 16_000)
recognizer = Recognizer("whisper-tiny", threads=int(sys.argv[2]))
unused, stream = Recognizer("whisper-tiny", threads=2), recognizer.stream(partials=False)

def count(times):
    return recognizer.transcribe(np.tile(sample, times), language="en").text.count("fox")

print(count(1), flush=True)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(count, [18]), flush=True)
if not os.fork():  # As gunicorn does it: the child leaves through the interpreter's own exit.
    print(sum("fox" in each.text for each in [*stream.feed(sample), *stream.finish()]), flush=True)
    recognizer.close()
    sys.exit()
print(os.wait()[1], count(1))
"""


@pytest.fixture
def bundle(graphs, tmp_path):
    return shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], tmp_path / "bundle")


def forget_checksums(bundle):
    fields = json.loads((bundle / "manifest.json").read_text())
    del fields["files"]
    (bundle / "manifest.json").write_text(json.dumps(fields))


@pytest.mark.parametrize("share", [0.5, 1e-6], ids=["half", "a few bytes"])
def test_damaged_weights_fail_a_folder_run_and_leave_no_files(bundle, tmp_path, share):
    Recognizer(bundle)  # It was whole when it was last used.
    status = (weights := bundle / "encoder.onnx.data").stat()
    with weights.open("r+b") as file:
        file.seek(status.st_size // 3)
        file.write(bytes(int(status.st_size * share)))
    if os.name == "posix":
        os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    done = run("transcribe", SAMPLE, "-m", bundle, "-o", tmp_path / "out")
    assert_one_line(done, 1, "encoder.onnx.data is damaged", "checksum")
    assert list((tmp_path / "out").iterdir()) == []


def test_a_usual_start_reads_no_weights_whole(bundle, monkeypatch):
    Recognizer(bundle), Recognizer("whisper-tiny")
    monkeypatch.setattr(checksums, "_blocks", None)
    Recognizer(bundle), Recognizer("whisper-tiny")


def test_a_build_reads_its_weights_back_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("ASR_RUNTIME_CACHE", str(tmp_path))
    read, blocks = [], checksums._blocks
    monkeypatch.setattr(checksums, "_blocks", lambda path: read.append(path.name) or blocks(path))
    Recognizer("whisper-tiny"), Recognizer("whisper-tiny")
    assert read.count("encoder.onnx.data") == 1


def test_a_bundle_without_checksums_opens(bundle, sample):
    forget_checksums(bundle)
    assert words(Recognizer(bundle).transcribe(sample)) == SAMPLE_WORDS


@pytest.mark.parametrize(
    "which",
    [
        *(("whisper-tiny", target) for target in ("cpu", "portable", "static", "cuda")),
        ("whisper-tiny", "cpu", "int8"),
        ("random-moonshine", "cpu", "int8"),
        ("random-tdt", "cpu", "int8"),
        ("random-ctc", "cpu"),
        ("random-granite", "cpu", "int8"),
    ],
    ids="-".join,
)
def test_an_encoder_that_gives_no_numbers_is_an_error(graphs, tmp_path, sample, which):
    bundle = shutil.copytree(graphs(*which)["model"], tmp_path / "bundle")
    forget_checksums(bundle)
    model = onnx.load(bundle / "encoder.onnx", load_external_data=False)
    name = model.graph.output[0].name
    next(node for node in model.graph.node if name in node.output).output[0] = "sound"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32("nan"), "nan"))
    model.graph.node.append(onnx.helper.make_node("Mul", ["sound", "nan"], [name]))
    (bundle / "encoder.onnx").write_bytes(model.SerializeToString())
    recognizer = Recognizer(bundle)
    for keywords in ({}, {"language": "en", "beam_size": 2}, {"hotwords": ["fox"]}):
        with pytest.raises(AsrError, match="not finite"):
            recognizer.transcribe(sample, **keywords)
    batched = recognizer.transcribe_many([sample] * 3, language="en", on_error="return")
    assert ["not finite" in str(result) for result in batched] == [True] * 3
    with pytest.raises(AsrError, match="not finite"), recognizer.stream() as stream:
        stream.feed(join(sample, 1))


@posix_only
@pytest.mark.parametrize("threads", [1, 2])
def test_a_forked_child_transcribes_closes_and_exits(threads):
    command = [sys.executable, "-c", FORKING, SAMPLE, str(threads)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    first, many, *rest = map(int, done.stdout.split())
    assert (first, rest) == (1, [1, 0, 1]), done.stderr
    assert many > 12  # Whisper may pass over a sentence that it has just written.
