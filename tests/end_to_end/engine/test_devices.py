"""A device is there or it is an error. Where a test needs one, onnxruntime is told that it is."""

import os
import subprocess
import sys

import onnxruntime
import pytest
from helpers.audio import SAMPLE
from helpers.commands import assert_one_line, run
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import AsrError, Recognizer

pytestmark = pytest.mark.skipif(
    onnxruntime.get_device() != "CPU" and not os.environ.get("CI"), reason="needs a CPU install"
)


def pretend_installed(folder, *packages):
    for package in packages:
        (info := folder / f"{package.replace('-', '_')}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
    return {"PYTHONPATH": folder}


@pytest.mark.parametrize(
    ("device", "advice"),
    [("cuda:1", "onnxruntime-gpu[cuda,cudnn]"), ("openvino", "pip install onnxruntime-openvino")],
)
def test_a_missing_device_names_what_to_install(device, advice):
    assert_one_line(
        run("transcribe", SAMPLE, "--device", device), 1, f"'{device.split(':')[0]}'", advice
    )


@pytest.mark.skipif(sys.platform != "linux", reason="they may be there")
@pytest.mark.parametrize(("device", "system"), [("coreml", "macOS"), ("directml", "Windows")])
def test_a_device_of_another_system_says_so(device, system):
    with pytest.raises(AsrError, match=system):
        Recognizer(device=device)


def test_two_builds_of_onnxruntime_are_noticed(tmp_path):
    both = pretend_installed(tmp_path, "onnxruntime-gpu")
    remedy = '-y onnxruntime onnxruntime-gpu` and then `pip install "onnxruntime-gpu[cuda'
    assert_one_line(run("transcribe", SAMPLE, "--device", "cuda", env=both), 1, "overwrite", remedy)
    done = run("transcribe", SAMPLE, "-m", "whisper-tiny", "--device", "auto", env=both)
    assert words(done.stdout) == SAMPLE_WORDS
    assert "running on the CPU" in done.stderr

    (tmp_path / "onnxruntime.py").touch()  # Removing one build empties the other's folder.
    assert_one_line(run("transcribe", SAMPLE, env=both), 1, "cannot be imported", remedy)


def test_auto_is_the_cpu_where_there_is_nothing_else(tiny, sample):
    assert Recognizer("whisper-tiny", device="auto").transcribe(sample) == tiny.transcribe(sample)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_device_that_does_not_start_is_never_replaced(graphs, monkeypatch):
    monkeypatch.setattr("asr_runtime.engine.sessions.providers.has_provider", lambda device: True)
    with pytest.raises(AsrError, match="'cuda'"):
        Recognizer(**graphs("whisper-tiny", "portable"), device="cuda")


@pytest.fixture
def opened(monkeypatch):
    """What onnxruntime is asked to open on another device, which it then opens on the CPU."""
    calls, real = [], onnxruntime.InferenceSession

    def on_the_cpu(graph, options, providers, **keywords):
        calls.append((graph, *providers[0]))
        session = real(graph, options, **keywords)
        session.get_providers = lambda: [providers[0][0]]
        return session

    monkeypatch.setattr("asr_runtime.engine.sessions.providers.has_provider", lambda device: True)
    monkeypatch.setattr(onnxruntime, "InferenceSession", on_the_cpu)
    return lambda provider: [
        (g, options) for g, name, options in calls if name.startswith(provider)
    ]


def test_every_graph_and_cache_goes_to_the_chosen_gpu(graphs, opened, monkeypatch):
    numbers, real = set(), onnxruntime.OrtValue.ortvalue_from_numpy
    note = lambda array, device, number: numbers.add((device, number)) or real(array)  # noqa: E731
    bundle = graphs("whisper-tiny", "cuda", "float16")
    monkeypatch.setattr(onnxruntime.OrtValue, "ortvalue_from_numpy", note)
    Recognizer(**bundle, device="cuda:1", provider_options={"gpu_mem_limit": 2**32})
    settings = [(options["device_id"], options["gpu_mem_limit"]) for _, options in opened("CUDA")]
    assert settings == [("1", "4294967296")] * 4
    assert numbers == {("cuda", 1)}


def test_coreml_gets_graphs_with_their_weights_inside(graphs, opened, sample, monkeypatch):
    bundle = graphs("whisper-tiny", "static")
    assert words(Recognizer(**bundle, device="coreml").transcribe(sample)) == SAMPLE_WORDS
    assert {type(graph) for graph, _ in opened("CoreML")} == {bytes}
    monkeypatch.setattr("asr_runtime.engine.sessions.session.LARGEST_GRAPH", 1000)
    monkeypatch.setattr("asr_runtime.engine.sessions.session.VERSION", (1, 24))
    with pytest.raises(AsrError, match=r"1\.25 or later"):
        Recognizer(**bundle, device="coreml")


@pytest.mark.parametrize(
    ("target", "precision", "device"),
    [("cpu", "int8", "cuda"), ("cpu", "float32", "cuda"), ("cuda", "float32", "coreml")],
)
def test_a_bundle_for_another_device_is_refused(graphs, monkeypatch, target, precision, device):
    monkeypatch.setattr("asr_runtime.engine.sessions.providers.has_provider", lambda device: True)
    with pytest.raises(AsrError, match=f"target '{target}'.*'{device}' cannot run.*--target"):
        Recognizer(**graphs("whisper-tiny", target, precision), device=device)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_a_process_confined_to_one_core_uses_one_thread():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "from asr_runtime import Recognizer; "
        "graphs = Recognizer('whisper-tiny')._transcriber._resources.scheduler().models"
        ".model('whisper-tiny')"
        ".engine.graphs; "
        "print({graph.native.get_session_options().intra_op_num_threads for graph in graphs})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{1}"
