"""What the catalogue's models fetch from a stand-in for the hub, and what `trim` deletes again."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import random_models
from helpers.audio import SAMPLE
from helpers.commands import run
from helpers.gguf_files import BLOCK, PLANAR, write_gguf
from helpers.hub import COMMITS, serving
from helpers.kernels import x86_only
from helpers.needs import parakeet

from asr_runtime.audio.reading.load import SAMPLE_TEXT
from asr_runtime.engine.kernels.library import SETTING
from asr_runtime.store import checkpoint
from asr_runtime.store.cache import built_models
from asr_runtime.store.catalogue import GRANITE, PARAKEET, PINS
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve
from asr_runtime.store.nemo_gguf import GgufWeights
from asr_runtime.store.weights import Weights

COMPACT, WHOLE = PINS[PARAKEET].compact.name, checkpoint.WEIGHTS
# A stand-in has another digest than NVIDIA's file.
WITH_DIGEST = f"""if True:
    import sys
    from asr_runtime.apps.cli import main, transcribe
    from asr_runtime.store.catalogue import PINS
    pin, (digest, fingerprint, command, *arguments) = PINS["{PARAKEET}"], sys.argv[1:]
    compact = pin.compact._replace(sha256=digest, fingerprint=fingerprint)
    PINS["{PARAKEET}"] = pin._replace(compact=compact)
    sys.exit((transcribe if command == "transcribe" else main).main(arguments))"""


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("ASR_RUNTIME_CACHE", str(tmp_path / "cache"))
    random_models.parakeet(tmp_path / "model", "tdt")
    with serving(tmp_path / "model", tmp_path / "downloads", monkeypatch) as server:
        yield server
    shutil.rmtree(tmp_path)


def fetch(name, *flags, digest="0" * 64):
    return run(
        "python",
        "-c",
        WITH_DIGEST,
        digest,
        "random",
        "asr-runtime",
        "models",
        "fetch",
        name,
        *flags,
    )


def weights_fetched(hub):
    names = (path.rsplit("/", 1)[1] for method, path in hub.requests if method == "GET")
    return [name for name in names if name in (COMPACT, WHOLE)]


def download_as_another_program(repository, name, revision):
    script = "import sys, huggingface_hub as hub\n"
    script += "print(hub.hf_hub_download(*sys.argv[1:3], revision=sys.argv[3]))"
    return Path(run("python", "-c", script, repository, name, revision).stdout.strip())


def built(name, file):
    return built_models()[name][0] / file


def test_the_readmes_first_command_fetches_under_800_mb(hub):
    real = Download(resolve(parakeet())).checkpoint()
    for name in checkpoint.SETTINGS:
        shutil.copyfile(real / name, hub.folder / name)
    digest = write_gguf(real / WHOLE, hub.folder / COMPACT, PLANAR)
    fingerprint = Weights([real / WHOLE]).fingerprint()
    assert fingerprint == PINS[PARAKEET].compact.fingerprint

    done = run("python", "-c", WITH_DIGEST, digest, fingerprint, "transcribe", SAMPLE)
    assert (done.stdout.strip(), weights_fetched(hub)) == (SAMPLE_TEXT, [COMPACT])
    assert hub.sent_bytes < 0.8e9
    (notice,) = (line for line in done.stderr.splitlines() if line.startswith("Downloading"))
    for phrase in ("to write what is said", "946 MB to check doubtful words", "-m whisper-base"):
        assert phrase in notice
    assert "never fire were left out" in " ".join(
        built(PARAKEET, "ATTRIBUTION.txt").read_text().split()
    )
    assert "Freed 67" in run("asr-runtime", "models", "trim").stderr


@pytest.mark.parametrize("layouts", [(BLOCK, BLOCK), (PLANAR, PLANAR), (PLANAR, BLOCK)])
def test_every_tensor_is_read_in_each_layout(hub, layouts):
    write_gguf(hub.folder / WHOLE, hub.folder / COMPACT, *layouts)
    whole, compact = Weights([hub.folder / WHOLE]), GgufWeights(hub.folder / COMPACT, "")
    assert {*compact} == {name for name in whole if not name.endswith("num_batches_tracked")}
    for name in compact:
        expected = whole[name].squeeze()
        np.testing.assert_allclose(
            compact[name].squeeze(), expected, atol=abs(expected).max() / 200
        )


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("missing", "does not give it out"),
        ("damaged", "checksum is wrong"),
        ("unreadable", "magic"),
        ("other weights", "misheard a known sentence"),
    ],
)
def test_any_fault_of_the_compact_file_ends_in_the_checkpoint(hub, fault, reason):
    digest = write_gguf(hub.folder / WHOLE, path := hub.folder / COMPACT)
    if fault == "missing":
        path.unlink()
    elif fault == "damaged":
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    elif fault == "unreadable":
        path.write_bytes(b"another format")
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    done = fetch("parakeet", digest=digest)
    assert (done.returncode, reason in done.stderr, weights_fetched(hub)[-1]) == (0, True, WHOLE)
    assert fetch(hub.folder).returncode == 0
    assert built(PARAKEET, "encoder.onnx.data").read_bytes() == (
        built(str(hub.folder), "encoder.onnx.data").read_bytes()
    )


def test_a_broken_transfer_does_not_lead_to_the_larger_download(hub):
    digest = write_gguf(hub.folder / WHOLE, hub.folder / COMPACT)
    hub.cuts_weights = True
    done = fetch("parakeet", digest=digest)
    assert (done.returncode, {*weights_fetched(hub)}) == (1, {COMPACT})


def test_the_compact_file_is_not_fetched_where_it_saves_nothing(hub):
    digest = write_gguf(hub.folder / WHOLE, hub.folder / COMPACT)
    assert fetch("parakeet", "--precision", "float32", digest=digest).returncode == 0
    assert fetch("parakeet", digest=digest).returncode == 0
    assert weights_fetched(hub) == [WHOLE]


def test_a_catalogue_model_keeps_to_its_pin_and_is_built_again_for_a_new_one(hub, tmp_path):
    random_models.granite(folder := tmp_path / "granite")
    hub.folder = folder

    def revision(name):
        return json.loads(built(name, "manifest.json").read_bytes())["revision"]

    earlier = "from asr_runtime.store.catalogue import PINS; PINS.clear()\n"
    run("python", "-c", f"{earlier}import asr_runtime; asr_runtime.Recognizer('granite')")
    assert revision(GRANITE) == COMMITS["main"]
    assert (fetch("granite").returncode, revision(GRANITE)) == (0, PINS[GRANITE].commit)
    # A build of that revision stays, though it was made before there was a pin.
    shutil.rmtree(built_models()[GRANITE][0])
    shutil.rmtree(tmp_path / "downloads")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(COMMITS, "main", PINS[GRANITE].commit)
        run("python", "-c", f"{earlier}import asr_runtime; asr_runtime.Recognizer('granite')")
    hub.requests.clear()
    assert (fetch("granite").returncode, hub.requests) == (0, [])
    assert (fetch("granite@main").returncode, revision(f"{GRANITE}@main")) == (0, COMMITS["main"])


@x86_only
@pytest.mark.parametrize(
    ("trims", "builds"), [(True, {"cpu-int8"}), (False, {"cpu-int8", "kernels-int8"})]
)
def test_a_build_without_the_kernels_is_replaced_only_if_that_takes_no_download(hub, trims, builds):
    assert run("asr-runtime", "models", "fetch", "acme/model", env={SETTING: "off"}).returncode == 0
    if trims:
        run("asr-runtime", "models", "trim", "acme/model")
    done = run("transcribe", SAMPLE, "-m", "acme/model", env={"HF_HUB_OFFLINE": 1})
    assert done.returncode == 0, done.stderr
    assert {folder.name for folder in built_models()["acme/model"]} == builds
    assert ("acme/model was built without" in run("asr-runtime", "models").stderr) == trims


@x86_only
def test_a_build_without_the_kernels_runs_on_where_the_cache_cannot_be_written(hub):
    assert run("asr-runtime", "models", "fetch", "acme/model", env={SETTING: "off"}).returncode == 0
    (built,) = built_models()["acme/model"]
    (built.parent / ".kernels-int8.lock").mkdir()  # Not even root can open that.
    done = run("transcribe", SAMPLE, "-m", "acme/model")
    assert (done.returncode, built_models()["acme/model"]) == (0, [built]), done.stderr


def test_trim_deletes_only_what_was_downloaded_for_us(hub, tmp_path, monkeypatch):
    (hub.folder / "theirs.bin").write_bytes(b"another program's")
    assert fetch("acme/model").returncode == 0
    (ours,) = (tmp_path / "downloads").rglob(WHOLE)
    blob = ours.resolve()
    beside = download_as_another_program("acme/model", "theirs.bin", "main")
    random_models.parakeet(hub.folder, "rnnt")
    monkeypatch.setitem(COMMITS, "main", "c" * 40)
    newer = download_as_another_program("acme/model", WHOLE, "main")

    assert "Freed" in run("asr-runtime", "models", "trim").stderr
    assert not (ours.exists() or blob.exists())
    assert all(path.is_file() for path in (beside, beside.with_name("config.json"), newer))
    monkeypatch.setitem(COMMITS, "main", "a" * 40)
    again = download_as_another_program("acme/model", WHOLE, "a" * 40)
    assert ("Nothing" in run("asr-runtime", "models", "trim").stderr, again.is_file()) == (
        True,
        True,
    )
    offline = {"HF_HUB_OFFLINE": 1}
    assert run("transcribe", SAMPLE, "-m", "acme/model", env=offline).returncode == 0


def test_trim_leaves_weights_that_were_there_before(hub):
    theirs = download_as_another_program("acme/model", WHOLE, "main")
    assert fetch("acme/model").returncode == 0
    assert ("Nothing" in run("asr-runtime", "models", "trim").stderr, theirs.is_file()) == (
        True,
        True,
    )


def test_an_exported_bundle_carries_its_licence_credit_and_changes(hub, tmp_path):
    (hub.folder / "NOTICE").write_text("By its makers.")
    done = run(
        "asr-runtime", "export", "parakeet", "--precision", "float32", "-o", tmp_path / "a b"
    )
    assert (done.returncode, (tmp_path / "a b/NOTICE").read_text()) == (0, "By its makers.")
    assert f"-m '{tmp_path}/a b'" in done.stderr
    text = " ".join((tmp_path / "a b/ATTRIBUTION.txt").read_text().split())
    for phrase in (
        f"{PARAKEET} by NVIDIA (https://huggingface.co/nvidia/{PARAKEET})",
        PINS[PARAKEET].commit,
        "CC-BY-4.0, whose text is at https://creativecommons.org/licenses/by/4.0/",
        "as ONNX graphs for the target cpu",
    ):
        assert phrase in text
