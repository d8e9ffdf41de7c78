"""Runs one runtime in a process of its own, so that its memory and threads are its alone.

It imports nothing but that runtime, since peers have their own environments. Each line on standard
input names an .npy file of English speech, and is answered by a line of JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Transcribe = Callable[[Any], str]
WINDOW, HALF_SECOND = 480_000, 8000  # Samples.


def ours(model: str, threads: int, *, exact_window: bool = False) -> Transcribe:
    from asr_runtime import Recognizer

    language = None if model == "auto" else "en"
    recognizer = Recognizer(model, threads=threads)
    transcribe = partial(recognizer.transcribe, language=language, exact_window=exact_window)
    return lambda audio: transcribe(audio).text


def faster_whisper(model: str, threads: int) -> Transcribe:
    """In its quickest settings: greedy, without timestamp tokens, and batched where that helps."""
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    whisper = WhisperModel(model, device="cpu", compute_type="int8", cpu_threads=threads)
    batched = BatchedInferencePipeline(whisper)

    def transcribe(audio: Any) -> str:
        runner = batched if len(audio) > WINDOW else whisper
        found, _ = runner.transcribe(audio, language="en", beam_size=1, without_timestamps=True)
        return "".join(segment.text for segment in found)

    return transcribe


def openvino(folder: str, threads: int) -> Transcribe:
    from openvino_genai import WhisperPipeline

    whisper = WhisperPipeline(folder, "CPU", INFERENCE_NUM_THREADS=threads)
    return lambda audio: str(whisper.generate(audio, task="transcribe", language="<|en|>").texts[0])


def onnx_asr(folder: str, threads: int) -> Transcribe:
    """Only the graphs' products are in 8 bits."""
    import onnxruntime
    from onnx_asr import load_model

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    model = load_model("nemo-conformer-tdt", folder, quantization="matmul", sess_options=options)
    return lambda audio: " ".join(map(model.recognize, np.split(audio, quiet_cuts(audio))))


def quiet_cuts(audio: Any) -> list[int]:
    """In the quietest half second between 15 and 30 s after the last cut."""
    levels = audio[: len(audio) // HALF_SECOND * HALF_SECOND].reshape(-1, HALF_SECOND).std(axis=1)
    cuts = [0]
    while cuts[-1] + 60 < len(levels):
        cuts.append(cuts[-1] + 30 + int(levels[cuts[-1] + 30 : cuts[-1] + 59].argmin()))
    return [HALF_SECOND * cut + HALF_SECOND // 2 for cut in cuts[1:]]


LOADERS: dict[str, Callable[[str, int], Transcribe]] = {
    "asr-runtime": ours,
    "`--exact-window`": partial(ours, exact_window=True),
    "faster-whisper": faster_whisper,
    "OpenVINO GenAI": openvino,
    "onnx-asr": onnx_asr,
}


def peak_megabytes(process: int | str = "self") -> float:
    """On Linux. Unlike getrusage, this does not inherit the parent's peak."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main(runtime: str, model: str, threads: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Some peers print.
    transcribe = LOADERS[runtime](model, int(threads))
    for line in sys.stdin:
        audio, began = np.load(line.strip()), time.perf_counter()
        text = transcribe(audio)
        seconds = time.perf_counter() - began
        print(json.dumps([text, seconds, peak_megabytes()]), file=answers, flush=True)
        del audio  # Or two recordings would count towards the peak.


if __name__ == "__main__":
    main(*sys.argv[1:])
