"""The server under load, through real clients on the same machine."""

import argparse
import io
import json
import random
import re
import socket
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import openai
import psutil
import soundfile
from websockets.sync.client import connect

from asr_runtime import Recognizer
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus

CLIENTS = 20
TURNS = 5
SHORT_CLIP = 5.0  # Seconds.
LIVE_BLOCK = SAMPLE_RATE // 10
HANDSHAKE = (
    "GET {} HTTP/1.1\r\nHost: {}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


@contextmanager
def serving(model: str, *flags: str) -> Iterator[tuple[str, psutil.Process]]:
    program = Path(sys.executable).with_name("asr-runtime")
    command = [
        program,
        "serve",
        "-m",
        corpus.model_source(model),
        "-l",
        "en",
        "--port",
        "0",
        *flags,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        addresses = (
            re.search(r"Serving .* at http://(\S+)", line) for line in process.stderr or ()
        )
        try:
            address = next(filter(None, addresses))[1]
            # It logs each request, and would stop once the pipe was full.
            threading.Thread(target=deque, args=(process.stderr, 0), daemon=True).start()
            yield address, psutil.Process(process.pid)
        finally:
            process.kill()


def short_clips() -> list[bytes]:
    files = []
    for clip in corpus.utterances("clean"):
        if clip.seconds < SHORT_CLIP:
            soundfile.write(file := io.BytesIO(), clip.samples, SAMPLE_RATE, format="WAV")
            files.append(file.getvalue())
    return files


def ask(client: openai.OpenAI, file: bytes) -> str | None:
    """None for a 429."""
    try:
        return client.audio.transcriptions.create(file=("clip.wav", file), model="whisper-1").text
    except openai.RateLimitError:
        return None


def new_client(address: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"http://{address}/v1", api_key="unused", max_retries=0)


def throughput(flags: argparse.Namespace) -> None:
    """In turns with `transcribe_many` on the same clips, whose texts are the ones expected."""
    recognizer, clips = Recognizer(corpus.model_source(flags.model)), cycle(short_clips())
    direct = served = right = 0.0
    resident = []
    with serving(flags.model) as (address, process), ThreadPoolExecutor(CLIENTS) as clients:
        client = new_client(address)
        for _ in range(TURNS):
            files = list(islice(clips, flags.requests // TURNS))
            began = time.perf_counter()
            expected = [result.text for result in recognizer.transcribe_many(files, language="en")]
            middle = time.perf_counter()
            texts = list(clients.map(partial(ask, client), files))
            direct, served = direct + middle - began, served + time.perf_counter() - middle
            right += sum(a == b for a, b in zip(texts, expected, strict=True))
            resident.append(f"{process.memory_info().rss / 1e6:.0f}")
    print(
        f"{CLIENTS} clients: {right:.0f} of {flags.requests} got their own text, at "
        f"{flags.requests / served:.1f} a second, {direct / served:.0%} of transcribe_many; "
        f"MB after each fifth: {', '.join(resident)}"
    )


def overload(flags: argparse.Namespace) -> None:
    size, clips = 8, short_clips()
    files = list(islice(cycle(clips), 10 * size))
    together = threading.Barrier(len(files))
    with serving(flags.model, "--queue-size", str(size)) as (address, _):
        client = new_client(address)

        def ask_at_once(file: bytes) -> str | None:
            together.wait()
            return ask(client, file)

        with ThreadPoolExecutor(len(files)) as clients:
            texts = list(clients.map(ask_at_once, files))
        answered = [
            (file, text) for file, text in zip(files, texts, strict=True) if text is not None
        ]
        right = sum(text == ask(client, file) for file, text in answered)
    print(
        f"{len(files)} at once on a queue of {size}: {texts.count(None)} got 429, and {right} of "
        f"the other {len(answered)} their own text"
    )


def memory(flags: argparse.Namespace) -> None:
    """Each request has 32 kB of prompt and 200 hotwords that no other has."""
    clip = min(short_clips(), key=len)

    def hint(number: int) -> None:
        chance = random.Random(number)
        terms = ["".join(chance.choices("abcdefghiklmnoprstu", k=7)) for _ in range(4000)]
        client.audio.transcriptions.create(
            file=("clip.wav", clip),
            model="whisper-1",
            prompt=" ".join(terms),
            extra_body={"hotwords": ",".join(terms[:200])},
        )

    with serving(flags.model) as (address, process), ThreadPoolExecutor(2) as clients:
        client, resident = new_client(address), []
        for numbers in np.array_split(np.arange(flags.requests), TURNS):
            list(clients.map(hint, numbers.tolist()))
            resident.append(f"{process.memory_info().rss / 1e6:.0f}")
    print(
        f"{flags.requests} requests with distinct hints; MB after each fifth: {', '.join(resident)}"
    )


def abandoned(flags: argparse.Namespace) -> None:
    """Sockets that open, and then neither send, answer a ping nor close."""
    count, limits = 200, ("--max-streams", "200", "--stall-seconds", "5")
    with serving(flags.model, *limits) as (address, _), ExitStack() as sockets:
        host, _, port = address.rstrip("/").rpartition(":")

        def streams() -> int:
            with urllib.request.urlopen(f"http://{address}/health") as response:
                return int(json.load(response)["streams"])

        for path in islice(cycle(["/v1/audio/live", "/v1/realtime?intent=transcription"]), count):
            connection = sockets.enter_context(socket.create_connection((host, int(port))))
            connection.sendall(HANDSHAKE.format(path, address).encode())
            connection.recv(4096)
        began, taken = time.perf_counter(), streams()
        while (left := streams()) and time.perf_counter() - began < 120:
            time.sleep(0.5)
        waited = time.perf_counter() - began
    print(f"{count} abandoned sockets took {taken} places, and {left} after {waited:.0f} s")


def live(flags: argparse.Namespace) -> None:
    """Each stream speaks without a break, at real-time pace."""
    speech, length = corpus.long_recording().samples, round(flags.seconds * SAMPLE_RATE)
    with serving(flags.model, "--max-streams", str(max(flags.streams))) as (address, _):
        for count in flags.streams:
            parts = [speech[n * length :][:length] for n in range(count)]
            with ThreadPoolExecutor(count) as speakers:
                lags, partials = zip(*speakers.map(partial(_speak, address), parts), strict=True)
            finals = np.concatenate(lags)
            print(
                f"{count} streams: finals {statistics.median(finals):.1f} s after the speech "
                f"(at most {finals.max():.1f}), "
                f"{np.mean(partials) / flags.seconds:.1f} partials a second",
                flush=True,
            )


def _speak(address: str, samples: Floats) -> tuple[list[float], int]:
    with connect(f"ws://{address}/v1/audio/live", proxy=None) as connection:
        began = time.perf_counter()

        def send() -> None:
            for start in range(0, len(samples), LIVE_BLOCK):
                time.sleep(max(began + (start + LIVE_BLOCK) / SAMPLE_RATE - time.perf_counter(), 0))
                connection.send(
                    (samples[start : start + LIVE_BLOCK] * 32767).astype("<i2").tobytes()
                )
            connection.send('{"type": "finish"}')

        threading.Thread(target=send).start()
        lags, partials = [], 0
        while (event := json.loads(connection.recv()))["type"] != "finished":
            partials += event["type"] == "partial"
            if event["type"] == "segment" and event["ends_utterance"]:
                lags.append(time.perf_counter() - began - event["end"])
    return lags, partials


def main() -> None:
    checks = {check.__name__: check for check in (throughput, overload, memory, abandoned, live)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 2, 4, 8, 16])
    parser.add_argument("--seconds", type=float, default=30, help="of each live stream")
    flags = parser.parse_args()
    print(f"{flags.model}; {corpus.machine()}")
    for name in flags.checks:
        checks[name](flags)


if __name__ == "__main__":
    main()
