"""What a live block costs Moonshine Streaming's encoder, at its real sizes with random weights.

It writes them with transformers, so run it as `python run.py python -m benchmarks.streaming`.
"""

import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import transformers
from tokenizers import Tokenizer, models

from asr_runtime.apps.cli.tables import table
from asr_runtime.models.loading.builds import build_bundle
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seq2seq.streaming import LIVE_BLOCK, StreamingSeq2SeqModel
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks import corpus

SIZES = {"tiny": (320, 6, 8, 40), "small": (620, 10, 8, 64), "medium": (768, 14, 10, 64)}
SECONDS, RUNS = (1, 25), 15


def write_checkpoint(folder: Path, width: int, layers: int, heads: int, head_size: int) -> None:
    encoder = {"hidden_size": width, "intermediate_size": 4 * width, "head_dim": head_size}
    encoder |= {"num_attention_heads": heads, "num_key_value_heads": heads}
    windows = [[16, 4]] * 2 + [[16, 0]] * (layers - 4) + [[16, 4]] * 2
    config = transformers.MoonshineStreamingConfig(
        encoder_config={**encoder, "num_hidden_layers": layers, "sliding_windows": windows},
        num_hidden_layers=1,  # The decoder is not measured.
        num_key_value_heads=8,
        vocab_size=64,
    )
    transformers.MoonshineStreamingForConditionalGeneration(config).save_pretrained(folder)
    Tokenizer(models.BPE()).save(str(folder / "tokenizer.json"))


def measure(model: StreamingSeq2SeqModel) -> list[str]:
    block = LIVE_BLOCK * model.blocks.family.frame_samples
    samples = np.random.default_rng(0).normal(0, 0.1, 26 * SAMPLE_RATE).astype(np.float32)
    times: dict[int, list[float]] = {seconds: [] for seconds in SECONDS}
    with model.blocks.start(LIVE_BLOCK) as span:
        for run in range(RUNS + 1):
            for seconds, found in times.items():
                span.encode(samples[: (known := seconds * SAMPLE_RATE // block * block)])
                if run == RUNS:
                    tracemalloc.start()
                began = time.perf_counter()
                span.encode(samples[: known + block])
                found.append(time.perf_counter() - began)
                kept, _ = tracemalloc.get_traced_memory()
                tracemalloc.stop()
    return [*(f"{1000 * statistics.median(found):.1f}" for found in times.values()), str(kept)]


def main() -> None:
    rows = [("SIZE", *(f"MS AFTER {seconds} S" for seconds in SECONDS), "BYTES KEPT")]
    for size, shape in SIZES.items():
        with tempfile.TemporaryDirectory() as name:
            write_checkpoint(checkpoint := Path(name, "checkpoint"), *shape)
            (bundle := Path(name, "bundle")).mkdir()
            build_bundle(checkpoint, bundle, "cpu", "int8", calibrates=False)
            model = ModelChoice(bundle).load()
            assert isinstance(model, StreamingSeq2SeqModel)
            rows.append((size, *measure(model)))
    print(f"{table(rows)}\n{corpus.machine()}")


if __name__ == "__main__":
    main()
