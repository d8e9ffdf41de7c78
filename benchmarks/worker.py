"""Runs one contender in a process of its own, so that its memory and threads are its alone.

It imports nothing but that contender, since peers have their own environments. Each line on
standard input has a language and names an .npy file, and is answered by a line of JSON.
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

Transcribe = Callable[[Any, str], str]  # From the samples and their language.
CUTS = "BENCHMARK_CUTS"  # Names a file of the places where the long recording's utterances end.


def ours(model: str, threads: int, beam: int, **options: Any) -> Transcribe:
    from asr_runtime import Recognizer

    recognizer = Recognizer(model, threads=threads)
    transcribe = partial(recognizer.transcribe, beam_size=beam, **options)
    return lambda audio, language: transcribe(audio, language=language).text


def ours_with_kernels(kernels: str, *arguments: Any) -> Transcribe:
    os.environ["ASR_RUNTIME_KERNELS"] = kernels
    return ours(*arguments)


def ours_without_flags(model: str, threads: int, beam: int) -> Transcribe:
    from asr_runtime import Recognizer

    recognizer = Recognizer(model, threads=threads)
    return lambda audio, _: recognizer.transcribe(audio).text


def ours_on_one_core(model: str, threads: int, beam: int) -> Transcribe:
    if hasattr(os, "sched_setaffinity"):  # Or reading would go on beside it, on a second core.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    return ours(model, 1, beam)


def ours_unguarded(model: str, threads: int, beam: int) -> Transcribe:
    """Every first attempt is accepted, which shows what the guards cost."""
    from unittest.mock import patch

    patch("asr_runtime.models.seq2seq.rules.loop_period", lambda *_: 0).start()
    patch("asr_runtime.pipeline.decoding.no_speech.is_noise", lambda *_: False).start()
    patch("asr_runtime.pipeline.decoding.ensemble.BUDGET", 0).start()
    return ours(model, threads, beam)


def faster_whisper(
    model: str,
    threads: int,
    beam: int,
    *,
    batched: bool = False,
    timestamps: bool = False,
    vad: bool = False,
) -> Transcribe:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    whisper = WhisperModel(model, device="cpu", compute_type="int8", cpu_threads=threads)
    runner = BatchedInferencePipeline(whisper) if batched else whisper

    def transcribe(audio: Any, language: str) -> str:
        # It needs timestamp tokens only to move through a recording longer than its window.
        plain = batched or (len(audio) <= 30 * 16_000 and not timestamps)
        found, _ = runner.transcribe(
            audio,
            language=language,
            beam_size=beam,
            without_timestamps=plain,
            vad_filter=vad or batched,
        )
        return "".join(segment.text for segment in found)

    return transcribe


def openvino(folder: str, threads: int, beam: int) -> Transcribe:
    from openvino_genai import WhisperPipeline

    # Its cache of compiled models is what makes its later starts quick.
    cache = str(Path(folder, "compiled"))
    whisper = WhisperPipeline(folder, "CPU", INFERENCE_NUM_THREADS=threads, CACHE_DIR=cache)
    generate = partial(whisper.generate, task="transcribe", num_beams=beam)
    return lambda audio, language: str(generate(audio, language=f"<|{language}|>").texts[0])


def whisper_cpp(file: str, threads: int, beam: int) -> Transcribe:
    from pywhispercpp.model import Model

    whisper = Model(
        file,
        params_sampling_strategy=int(beam > 1),
        beam_search={"beam_size": beam, "patience": -1.0},
        n_threads=threads,
        print_progress=False,
        redirect_whispercpp_logs_to=None,
    )
    return lambda audio, code: " ".join(s.text for s in whisper.transcribe(audio, language=code))


def onnx_asr(
    folder: str, threads: int, beam: int, *, graphs: str, cuts: Callable[[Any], Any] = lambda _: []
) -> Transcribe:
    """`graphs` is the suffix of the files: `matmul` has only its products in 8 bits."""
    import onnxruntime
    from onnx_asr import load_model

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    model = load_model("nemo-conformer-tdt", folder, quantization=graphs, sess_options=options)
    return lambda audio, _: " ".join(str(model.recognize(p)) for p in np.split(audio, cuts(audio)))


def known_cuts(audio: Any) -> Any:
    cuts = np.load(os.environ[CUTS])
    return cuts[cuts < len(audio)]


def quiet_cuts(audio: Any) -> list[int]:
    """In the quietest half second between 15 and 30 s after the last cut."""
    levels = audio[: len(audio) // 8000 * 8000].reshape(-1, 8000).std(axis=1)
    cuts = [0]
    while cuts[-1] + 60 < len(levels):
        cuts.append(cuts[-1] + 30 + int(levels[cuts[-1] + 30 : cuts[-1] + 59].argmin()))
    return [8000 * cut + 4000 for cut in cuts[1:]]


def optimum(folder: str, threads: int, beam: int) -> Transcribe:
    """Its own `generate`, on a folder that it exported."""
    import onnxruntime
    import torch
    from optimum.onnxruntime import ORTModelForSpeechSeq2Seq
    from transformers import AutoFeatureExtractor, AutoTokenizer

    torch.set_num_threads(1)  # More only spin against onnxruntime's.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    model = ORTModelForSpeechSeq2Seq.from_pretrained(folder, session_options=options)
    extract, tokenizer = (
        kind.from_pretrained(folder) for kind in (AutoFeatureExtractor, AutoTokenizer)
    )

    def transcribe(audio: Any, language: str) -> str:
        inputs = extract(audio, sampling_rate=16_000, return_tensors="pt")
        settings = {"language": language} if model.config.model_type == "whisper" else {}
        tokens = model.generate(**inputs, num_beams=beam, **settings)[0]
        return str(tokenizer.decode(tokens, skip_special_tokens=True))

    return transcribe


def moonshine_makers(folder: str, threads: int, beam: int) -> Transcribe:
    """The makers' graphs in a plain greedy loop, with their cap of 6.5 tokens a second."""
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    encoder, decoder = (
        onnxruntime.InferenceSession(str(Path(folder, f"{name}.ort")), options)
        for name in ("encoder_model", "decoder_model_merged")
    )
    tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
    declared = {port.name for session in (encoder, decoder) for port in session.get_inputs()}
    caches = [port.name.replace("present", "past_key_values") for port in decoder.get_outputs()[1:]]

    def run(session: Any, inputs: dict[str, Any]) -> Any:
        return session.run(None, {name: inputs[name] for name in inputs.keys() & declared})

    def transcribe(audio: Any, language: str) -> str:
        mask = np.ones((1, len(audio)), np.int64)
        states = run(encoder, {"input_values": audio[None], "attention_mask": mask})[0]
        inputs = dict.fromkeys(caches, np.zeros((0, 8, 1, 36), np.float32))
        inputs |= {"encoder_hidden_states": states, "encoder_attention_mask": mask}
        tokens = [1]
        while tokens[-1] != 2 and len(tokens) <= 6.5 * len(audio) / 16_000:
            later = len(tokens) > 1
            inputs |= {"input_ids": np.array([tokens[-1:]]), "use_cache_branch": np.array([later])}
            logits, *presents = run(decoder, inputs)
            inputs |= {
                n: p for n, p in zip(caches, presents, strict=True) if "decoder" in n or not later
            }
            tokens.append(int(logits[0, -1].argmax()))
        return str(tokenizer.decode(tokens))

    return transcribe


LOADERS: dict[str, Callable[[str, int, int], Transcribe]] = {
    "asr-runtime": ours,
    "asr-runtime-avx2": partial(ours_with_kernels, "avx2"),
    "asr-runtime-avx-vnni": partial(ours_with_kernels, "avx_vnni"),
    "asr-runtime-without-kernels": partial(ours_with_kernels, "off"),
    "asr-runtime-no-flags": ours_without_flags,
    "asr-runtime-no-vad": partial(ours, vad=False),
    "asr-runtime-greedy": lambda model, threads, beam: ours(model, threads, 1),
    "asr-runtime-5": lambda model, threads, beam: ours(model, threads, 5),
    "asr-runtime-one-core": ours_on_one_core,
    "asr-runtime-words": partial(ours, word_timestamps=True),
    "asr-runtime-unguarded": ours_unguarded,
    "faster-whisper": faster_whisper,
    "faster-whisper-timestamps": partial(faster_whisper, timestamps=True),  # Its default.
    "faster-whisper-batched": partial(faster_whisper, batched=True),
    # Its most accurate settings, whatever beam the others have.
    "faster-whisper-vad-5": lambda model, threads, _: faster_whisper(model, threads, 5, vad=True),
    "faster-whisper-batched-5": lambda model, threads, _: faster_whisper(
        model, threads, 5, batched=True
    ),
    "openvino": openvino,
    "whisper.cpp": whisper_cpp,
    "onnx-asr": partial(onnx_asr, graphs="matmul"),
    "onnx-asr-ready-cut": partial(onnx_asr, graphs="matmul", cuts=known_cuts),
    "onnx-asr-in-pieces": partial(onnx_asr, graphs="matmul", cuts=quiet_cuts),
    "onnx-asr-all-int8": partial(onnx_asr, graphs="int8"),
    "optimum": optimum,
    "moonshine-makers": moonshine_makers,
}


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # Unlike getrusage, this does not inherit the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    if sys.platform == "win32":
        import psutil

        return float(psutil.Process().memory_info().peak_wset / 1e6)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main(name: str, model: str, threads: str, beam: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Some peers print.
    transcribe = LOADERS[name](model, int(threads), int(beam))
    for line in sys.stdin:
        language, path = line.strip().split(" ", 1)
        audio = np.load(path)
        began, cpu_began = time.perf_counter(), time.process_time()
        text = transcribe(audio, language)
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
        print(json.dumps([text, seconds, cpu_seconds, peak_megabytes()]), file=answers, flush=True)
        del audio  # Or two recordings would count towards the peak.


if __name__ == "__main__":
    main(*sys.argv[1:])
