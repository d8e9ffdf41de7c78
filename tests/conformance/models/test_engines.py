"""The decoder protocol on every engine, and the pool under them."""

import re
import shutil
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers.audio import RATE
from helpers.kernels import x86_only
from helpers.models import ENGINES, search
from helpers.needs import needed

from asr_runtime import AsrError
from asr_runtime.engine.sessions.binding import Binding, DeviceArray
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.support.tensors import divergences


@pytest.fixture(scope="module", params=ENGINES, ids="-".join)
def model(request, load):
    return load(*request.param)


def window(model, samples):
    return model.family.window(samples, exact=not model.engine.folds)


def start(model, samples, rows=1):
    return model.engine.start(window(model, samples), rows)


def logits_after(decoder, tokens):
    decoder.rewind(0)
    return np.array([decoder.advance([[token]]).logits[0].copy() for token in tokens])


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.mark.parametrize("length", [RATE, 100], ids=["usual", "fewer frames than tokens"])
def test_several_tokens_at_once_equal_one_at_a_time(model, sample, length):
    tokens = [model.family.start_token, *range(100, 111)]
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
            rows = [[*rows[parent], int(random.integers(50, 250))] for parent in parents]
            decoder.reorder(parents)
            found = decoder.advance([row[-1:] for row in rows]).logits.copy()
        decoder.rewind(3)
        rewound = decoder.advance([[77]]).logits[0].copy()
    # Masked frames pad the cache, and must change nothing.
    with start(model, sample[:length]) as decoder:
        assert_close(found, [logits_after(decoder, row)[-1] for row in rows])
        assert_close(rewound, logits_after(decoder, [*rows[0][:3], 77])[-1])


@pytest.mark.parametrize(
    "which",
    [
        *(("random-moonshine", c) for c in ("portable", "static", "merged")),
        ("moonshine", "growing"),
    ],
    ids="-".join,
)
def test_inputs_are_filled_before_they_are_bound(load, sample, monkeypatch, which):
    """A GPU copies an input when it is bound, and misses what is written later."""
    model = load(*which)
    expected, bind = search(model, sample[:RATE], 2, exact=False).tokens, Binding.bind
    search(model, sample[RATE : 2 * RATE], exact=False)  # Leaves other contents in the pool.

    def bind_copies(self, arrays):
        bind(self, {n: np.copy(a) if n in self.session.inputs else a for n, a in arrays.items()})

    monkeypatch.setattr(Binding, "bind", bind_copies)
    monkeypatch.setattr(model.engine.graphs.decoder_step, "copies_inputs", True)
    assert search(model, sample[:RATE], 2, exact=False).tokens == expected


BATCHED = [
    (name, target) for name in ("whisper-tiny", "random-moonshine") for target in ("cpu", "cuda")
]


def alone_and_in_a_batch(model, sample):
    """Pairs of steps for the same row, while rows of different lengths come and leave."""
    windows = [window(model, sample[: n * RATE // 2]) for n in (5, 2, 4)]
    openings = [[model.family.start_token, *range(200, 200 + row)] for row in range(3)]
    expected = []
    for one, opening in zip(windows, openings, strict=True):
        with model.engine.start(one, 1) as decoder:
            decoder.advance([opening])
            expected.append([decoder.advance([[t]]).copy() for t in (100, 101, 102)])

    with model.engine.start_batch() as batch:
        for row, (one, opening) in enumerate(zip(windows, openings, strict=True)):
            batch.place(row, one)
            batch.alone(row).advance([opening])
        rows = [0, 1, 2]
        for step, leaving in enumerate((0, 1, 0)):
            found = batch.advance([100 + step] * len(rows), [1 + row + step for row in rows])
            for index, row in enumerate(rows):
                yield expected[row][step], found.at(index, windows[row].frames)
            batch.leave(leaving, [2 + row + step for row in rows])
            rows[leaving] = rows[-1]
            rows.pop()


@pytest.mark.parametrize("which", BATCHED, ids="-".join)
def test_a_float32_row_scores_the_same_in_a_batch(load, sample, which):
    for alone, batched in alone_and_in_a_batch(load(*which), sample):
        np.testing.assert_allclose(batched.logits, alone.logits, atol=1e-4)
        np.testing.assert_allclose(batched.alignment, alone.alignment, atol=1e-5)


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base", "random-moonshine"])
def test_a_batch_moves_an_int8_row_less_than_int8_itself_does(load, sample, name):
    """Some processors sum a pair of rows in another order than one, and rounding magnifies that."""
    exact, moved, rounded = load(name, "cpu"), 0, 0
    pairs = (alone_and_in_a_batch(m, sample) for m in (exact, load(name, "cpu", "int8")))
    for (reference, _), (alone, batched) in zip(*pairs, strict=True):
        moved += divergences(alone.logits, batched.logits).sum()
        rounded += divergences(reference.logits, alone.logits).sum()
    assert moved < rounded


@x86_only
@pytest.mark.parametrize("name", ["whisper-tiny", "random-moonshine"])
def test_with_the_kernels_a_batch_changes_no_bit_of_a_rows_scores(load, sample, name):
    for alone, batched in alone_and_in_a_batch(load(name, "kernels", "int8"), sample):
        np.testing.assert_array_equal(batched.logits, alone.logits)
        np.testing.assert_allclose(batched.alignment, alone.alignment, rtol=1e-6)  # A mean.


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
        search(model, sample[:length], width, exact=False)
    assert bound
    assert all(any(low <= first <= last <= high for low, high in before) for first, last in bound)
    assert model.engine.pool.idle[-1] is slab
    assert extents() == before


def test_reordering_allocates_no_cache(model, sample):
    with start(model, sample, 3) as decoder:
        decoder.advance([[model.family.start_token, *range(100, 160)]])
        tracemalloc.start()
        decoder.reorder([0, 0, 0])
        decoder.reorder([2, 0, 0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 61 * model.family.width * 4, "less than one row of one layer's keys"


def test_an_engine_error_reaches_the_caller_and_returns_the_lease(model, sample, monkeypatch):
    expected, idle = search(model, sample, exact=False).tokens, list(model.engine.pool.idle)
    failure = pytest.raises(AsrError, match="failed")
    with monkeypatch.context() as patch, failure, start(model, sample) as decoder:
        assert len(model.engine.pool.idle) == len(idle) - 1
        patch.setattr("onnxruntime.InferenceSession.run_with_iobinding", lambda *_: 1 / 0)
        decoder.advance([[model.family.start_token]])
    assert model.engine.pool.idle == idle
    assert search(model, sample, exact=False).tokens == expected


SATURATION_SCRIPT = """
import sys
import numpy as np
from asr_runtime.models.loading.choice import ModelChoice

model = ModelChoice(sys.argv[1], threads=1).load()
window = model.family.window(np.load(sys.argv[2]), exact=True)
with model.engine.start(window, 1) as decoder:
    tokens = [model.family.start_token, *model.info.vocabulary.tokens("The quick brown fox")]
    guesses = decoder.advance([tokens], scored=len(tokens)).logits.argmax(axis=1)
np.savez(sys.argv[3], guesses=guesses, audio=model.engine.graphs.encoder.run(window.inputs)[0])
"""


def test_int8_is_as_accurate_without_vnni(graphs, sample, tmp_path):
    """valgrind presents an AVX2 processor, whose 16-bit sums overflow on 8-bit weights."""
    flags = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    is_such_a_processor = "avx2" in flags and "vnni" not in flags and "avx512" not in flags
    launcher = () if is_such_a_processor else ("valgrind", "--tool=none", "-q")
    needed(is_such_a_processor or shutil.which("valgrind"), "valgrind is not installed")
    np.save(tmp_path / "audio.npy", sample[: 2 * RATE])

    def results(precision, *launcher):
        folder = graphs("moonshine", "cpu", precision)["model"]
        arguments = [folder, tmp_path / "audio.npy", tmp_path / "out.npz"]
        subprocess.run([*launcher, sys.executable, "-c", SATURATION_SCRIPT, *arguments], check=True)
        with np.load(tmp_path / "out.npz") as saved:
            return saved["guesses"].tolist(), saved["audio"]

    guesses, exact = results("float32")
    rounded_guesses, rounded = results("int8", *launcher)
    assert rounded_guesses == guesses
    assert (rounded - exact).std() < 0.053 * exact.std()  # 0.042 in 7 bits; 0.065 in 8.


@pytest.mark.parametrize("target", ["cpu", "portable"])
def test_a_draft_saves_calls(load, sample, target):
    with load("whisper-tiny", target).encode(sample) as span:
        said = span.decode(DecodeRequest()).words
        for draft, calls in ((said, 0), (said + said[:2], 0), (said[:-1] + said[:1], 2), ((), 10)):
            steps = []
            span.decode(DecodeRequest(draft=draft, check=partial(steps.append, 1)))
            assert len(steps) == calls


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_batch_that_fails_returns_its_slab(load, sample, monkeypatch, target):
    model = load.__wrapped__("random-moonshine", target)
    with pytest.raises(AsrError, match="failed"), model.start_batch() as batch:
        batch.encode(sample).begin(DecodeRequest())
        assert model.engine.batch_pool.idle == []
        monkeypatch.setattr("onnxruntime.InferenceSession.run_with_iobinding", lambda *_: 1 / 0)
        batch.step()
    assert len(model.engine.batch_pool.idle) == 1
