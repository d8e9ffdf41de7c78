"""How many live streams the server keeps up with. The clients share its cores."""

import json
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from websockets.sync.client import connect

from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks.data import corpus
from benchmarks.tables import Rows

MODELS, STREAMS = ("auto", "whisper-base"), (1, 2, 4)
LENGTH, BLOCK = 30 * SAMPLE_RATE, SAMPLE_RATE // 10


def measure() -> Rows:
    sys.path.insert(0, str(corpus.ROOT / "tests"))
    from helpers.serving import Server

    yield "Streams", *map(str, STREAMS)
    speech = corpus.long_recording().samples
    for model in MODELS:
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(Path(folder), "-m", model, "-l", "en", command="asr-runtime") as server,
        ):
            cells = []
            for count in STREAMS:
                parts = [speech[n * LENGTH :][:LENGTH] for n in range(count)]
                with ThreadPoolExecutor(count) as speakers:
                    lags = speakers.map(partial(_lags, server.port), parts)
                    cells.append(f"{statistics.median(lag for own in lags for lag in own):.1f}")
        yield model, *cells


def _lags(port: int, samples: Floats) -> list[float]:
    """From the end of each utterance to its final, when it is sent at real-time pace."""
    with connect(f"ws://127.0.0.1:{port}/v1/audio/live", proxy=None, ping_timeout=None) as socket:
        began = time.perf_counter()

        def send() -> None:
            for start in range(0, len(samples), BLOCK):
                time.sleep(max(began + (start + BLOCK) / SAMPLE_RATE - time.perf_counter(), 0))
                socket.send((samples[start : start + BLOCK] * 32767).astype("<i2").tobytes())
            socket.send('{"type": "finish"}')

        threading.Thread(target=send).start()
        lags = []
        while (event := json.loads(socket.recv()))["type"] != "finished":
            if event["type"] == "segment" and event["ends_utterance"]:
                lags.append(time.perf_counter() - began - event["end"])
    return lags
