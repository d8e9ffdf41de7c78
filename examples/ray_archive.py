"""Transcribes a folder of recordings on a Ray cluster, into Parquet files.

    pip install 'ray[data]'
    python examples/ray_archive.py ARCHIVE OUTPUT

Without RAY_ADDRESS it starts a cluster on this machine. Every node must see both folders.
"""

import argparse
from pathlib import Path
from typing import Any

import pyarrow
import ray

from asr_runtime import AsrError, Recognizer

# Stated, or a batch without errors would give that column no type.
SCHEMA = pyarrow.schema([(name, pyarrow.string()) for name in ("path", "text", "json", "error")])


class Transcriber:
    """Ray makes one for each worker, so each loads the model once."""

    def __init__(self, model: str) -> None:
        self.recognizer = Recognizer(model, threads=1)

    def __call__(self, batch: dict[str, Any]) -> pyarrow.Table:
        paths = [str(path) for path in batch["path"]]
        results = self.recognizer.transcribe_many(paths, on_error="return")
        rows = [
            {"path": path, "error": str(result)}
            if isinstance(result, AsrError)
            else {"path": path, "text": result.text, "json": result.to("json")}
            for path, result in zip(paths, results, strict=True)
        ]
        return pyarrow.Table.from_pylist(rows, SCHEMA)


def main() -> None:
    parser = argparse.ArgumentParser(description="Transcribe a folder on a Ray cluster.")
    parser.add_argument("archive", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default="auto")
    flags = parser.parse_args()
    paths = sorted(path for path in flags.archive.resolve().rglob("*") if path.is_file())
    if not paths:
        parser.error(f"{flags.archive} holds no files")

    ray.init()
    cores = int(ray.cluster_resources()["CPU"])
    transcripts = ray.data.from_items([{"path": str(path)} for path in paths]).map_batches(
        Transcriber,
        fn_constructor_args=[flags.model],
        batch_size=16,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=cores),
    )
    # Writing reserves no core, since the workers may hold them all.
    transcripts.write_parquet(str(flags.output.resolve()), ray_remote_args={"num_cpus": 0})


if __name__ == "__main__":
    main()
