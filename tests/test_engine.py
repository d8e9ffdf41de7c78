"""One conformance suite for every adapter, and the pool under them."""

import gc
import re
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import psutil
import pytest
from support import (
    ADAPTERS,
    OURS,
    RATE,
    SAMPLE_WORDS,
    decode,
    join,
    needed,
    say,
    sentences,
    wer,
    window,
    words,
)

from asr_runtime import AsrError, Recognizer
from asr_runtime.engine.binding import Binding, DeviceArray
from asr_runtime.engine.threads import default_threads


@pytest.fixture(scope="module", params=ADAPTERS, ids="-".join)
def model(request, load):
    return load(*request.param)


def start(model, samples, rows=1):
    return model.engine.start(window(model, samples), rows)


def logits_after(decoder, tokens):
    decoder.rewind(0)
    return np.array([decoder.advance([[token]]).logits[0].copy() for token in tokens])


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.mark.parametrize("length", [RATE, 100], ids=["usual", "fewer frames than tokens"])
def test_several_tokens_at_once_equal_one_at_a_time(model, sample, length):
    tokens = [model.family.start_token, *range(300, 311)]
    with start(model, sample[:length]) as decoder:
        at_once = decoder.advance([tokens], scored=3).logits.copy()
        decoder.rewind(0)
        begun = decoder.advance([tokens[:2]]).logits.copy()
        continued = decoder.advance([tokens[2:]], scored=7).logits.copy()
        expected = logits_after(decoder, tokens)
    assert_close(at_once, expected[-3:])
    assert_close(begun, expected[1:2])
    assert_close(continued, expected[-7:])


@pytest.mark.parametrize("length", [RATE, 100], ids=["usual", "fewer frames than rows"])
def test_rows_follow_their_parents(model, sample, length):
    random = np.random.default_rng(1)
    rows = [[model.family.start_token]]
    with start(model, sample[:length], 8) as decoder:
        decoder.advance(rows)
        for count in (3, 8, 8, 2, 5, 5):
            parents = random.integers(len(rows), size=count).tolist()
            rows = [[*rows[parent], int(random.integers(300, 900))] for parent in parents]
            decoder.reorder(parents)
            found = decoder.advance([row[-1:] for row in rows]).logits.copy()
        decoder.rewind(3)
        rewound = decoder.advance([[77]]).logits[0].copy()
    # Masked frames pad the cache, and must change nothing.
    with start(model, sample[:length]) as decoder:
        assert_close(found, [logits_after(decoder, row)[-1] for row in rows])
        assert_close(rewound, logits_after(decoder, [*rows[0][:3], 77])[-1])


@pytest.mark.parametrize("adapter", ["portable", "static", "growing", "merged"])
def test_inputs_are_filled_before_they_are_bound(load, sample, monkeypatch, adapter):
    """A GPU copies an input when it is bound, and misses what is written later."""
    model = load("moonshine", adapter)
    expected, bind = decode(model, sample[:RATE], 2, exact=False).tokens, Binding.bind
    decode(model, sample[RATE : 2 * RATE], exact=False)  # Leaves other contents in the pool.

    def bind_copies(self, arrays):
        bind(self, {n: np.copy(a) if n in self.session.inputs else a for n, a in arrays.items()})

    monkeypatch.setattr(Binding, "bind", bind_copies)
    monkeypatch.setattr(model.engine.graphs.decoder_step, "copies_inputs", True)
    assert decode(model, sample[:RATE], 2, exact=False).tokens == expected


def extent(array):
    if isinstance(array, DeviceArray):
        start, size = array.whole.data_ptr() + array.offset, array.as_bytes().shape[0]
        return start, start + size
    return array.ctypes.data, array.ctypes.data + array.nbytes


def test_caches_stay_in_the_pool_across_steps_and_calls(model, sample, monkeypatch):
    def extents():
        buffers = slab.buffers if hasattr(slab, "buffers") else slab.own | slab.cross
        return [extent(buffer) for buffer in buffers.values()]

    bound, bind = [], Binding.bind

    def spy(self, arrays):
        bound.extend(
            extent(a) for name, a in arrays.items() if re.match("past|present|.*kv_", name)
        )
        bind(self, arrays)

    slab = model.engine.pool.idle[-1]
    before = extents()
    monkeypatch.setattr(Binding, "bind", spy)
    for length, width in ((RATE // 2, 1), (RATE, 3)):
        decode(model, sample[:length], width, exact=False)
    assert bound
    assert all(any(low <= first <= last <= high for low, high in before) for first, last in bound)
    assert model.engine.pool.idle[-1] is slab
    assert extents() == before


def test_reordering_allocates_no_cache(model, sample):
    with start(model, sample, 3) as decoder:
        decoder.advance([[model.family.start_token, *range(300, 360)]])
        tracemalloc.start()
        decoder.reorder([0, 0, 0])
        decoder.reorder([2, 0, 0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 61 * model.family.width * 4, "less than one row of one layer's keys"


def test_an_engine_error_reaches_the_caller_and_returns_the_lease(model, sample, monkeypatch):
    idle = list(model.engine.pool.idle)
    failure = pytest.raises(AsrError, match="failed")
    with monkeypatch.context() as patch, failure, start(model, sample) as decoder:
        assert len(model.engine.pool.idle) == len(idle) - 1
        patch.setattr("onnxruntime.InferenceSession.run_with_iobinding", lambda *_: 1 / 0)
        decoder.advance([[model.family.start_token]])
    assert model.engine.pool.idle == idle
    assert words(model.vocabulary.text(decode(model, sample, exact=False).tokens)) == SAMPLE_WORDS


def test_memory_is_flat_over_1000_calls(moonshine):
    def resident_after(calls):
        for call in range(calls):
            moonshine.transcribe(join(0.15, say("stop."), call % 40 / 200), vad=call % 2)
        gc.collect()
        return psutil.Process().memory_info().rss

    warm = resident_after(100)
    assert resident_after(1000) - warm < 3e6


@pytest.mark.parametrize(("name", "adapter"), [*OURS, ("moonshine", "growing")])
def test_every_length_gives_text(graphs, name, adapter):
    recognizer = Recognizer(**graphs(name, adapter, "int8"))
    audio, spoken = sentences(10)
    for seconds in (9, 10, 20, 30):
        said = " ".join(text for text, _, end in spoken if end < seconds)
        heard = words(recognizer.transcribe(audio[: seconds * RATE], vad=False)).split()
        assert wer([said], [" ".join(heard[: len(said.split())])]) < 8


SATURATION_SCRIPT = """
import sys
import numpy as np
from asr_runtime.model import ModelChoice

model = ModelChoice.parse(sys.argv[1], threads=1).load()
window = model.family.window(np.load(sys.argv[2]), exact=True)
with model.engine.start(window, 1) as decoder:
    tokens = [model.family.start_token, *model.vocabulary.tokens("The quick brown fox")]
    guesses = decoder.advance([tokens], scored=len(tokens)).logits.argmax(axis=1)
np.savez(sys.argv[3], guesses=guesses, audio=model.engine.graphs.encoder.run(window.inputs)[0])
"""


def test_int8_is_as_accurate_without_vnni(graphs, sample, tmp_path):
    """valgrind presents an AVX2 processor, whose 16-bit sums overflow on 8-bit weights."""
    needed(shutil.which("valgrind"), "valgrind is not installed")
    np.save(tmp_path / "audio.npy", sample[: 2 * RATE])

    def results(precision, *launcher):
        folder = graphs("moonshine", "cpu", precision)["model"]
        arguments = [folder, tmp_path / "audio.npy", tmp_path / "out.npz"]
        subprocess.run([*launcher, sys.executable, "-c", SATURATION_SCRIPT, *arguments], check=True)
        with np.load(tmp_path / "out.npz") as saved:
            return saved["guesses"].tolist(), saved["audio"]

    guesses, exact = results("float32")
    rounded_guesses, rounded = results("int8", "valgrind", "--tool=none", "-q")
    assert rounded_guesses == guesses
    assert (rounded - exact).std() < 0.053 * exact.std()  # 0.042 in 7 bits; 0.065 in 8.


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 6),
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (
            "4:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
    ],
)
def test_threads_follow_affinity_and_quotas(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert default_threads(tmp_path) == expected
