"""Who spoke when: errors on conversations, cost beside sherpa-onnx, and an hour of speakers."""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from asr_runtime import Recognizer, Transcript, Turn, load_audio
from asr_runtime.evaluation.speakers import SpeakerRates, SpeakerScore, read_rttm, score_speakers
from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.running.speakers import SpeakerFinder
from asr_runtime.speakers.diarization import find_speakers
from asr_runtime.store.hub_files import fetch
from asr_runtime.store.speaker_models import SEGMENTATION, resolve_speaker_model
from asr_runtime.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus, peers
from benchmarks.worker import peak_megabytes

SPEAKER_MODEL = os.environ.get("ASR_RUNTIME_TEST_SPEAKER_MODEL")
PEER = Path(__file__).with_name("sherpa_diarizer.py")
PEER_THRESHOLDS = (0.5, 0.8)  # Its default, and one that suits this embedding model better.


def conversations(flags: argparse.Namespace) -> Iterator[str]:
    recognizer = _recognizer(flags)
    runs: dict[str, dict[str, SpeakerScore]] = {}
    for path, reference in _conversations():
        ways = {"count unknown": {"diarize": True}}
        ways["count given"] = {"speakers": len({turn.speaker for turn in reference})}
        if path.name.startswith("call"):
            ways["split channels"] = {"split_channels": True}
        for way, keywords in ways.items():
            # Mixed, or else a call's channels would give its speakers away.
            audio = path if "split_channels" in keywords else load_audio(path)
            result = recognizer.transcribe(audio, language="en", word_timestamps=True, **keywords)
            runs.setdefault(way, {})[path.name] = score_speakers(reference, result)
    for way, scores in runs.items():
        for kind, prefix in (("all", ""), ("calls", "call"), ("meetings", "ami")):
            if chosen := [score for name, score in scores.items() if name.startswith(prefix)]:
                yield f"{way}, {kind}: {_summary(chosen)}"


def staged(flags: argparse.Namespace) -> Iterator[str]:
    """LibriSpeech's readers in short turns. The seed gives mixtures that nothing was tuned on."""
    recognizer, random = _recognizer(flags), np.random.default_rng(flags.seed)
    readers = _readers("clean", "other")
    scores = []
    for count in [2, 3, 4, 5] * 4:
        chosen = {name: readers[name] for name in random.choice(list(readers), count, False)}
        samples, turns = _in_turns(chosen, 90, random)
        result = recognizer.transcribe(samples, language="en", word_timestamps=True, diarize=True)
        scores.append(score_speakers(turns, result))
    yield _summary(scores, with_der=False)  # These turns take in the readers' pauses.


def chapters(flags: argparse.Namespace) -> Iterator[str]:
    networks = SpeakerFinder(resolve_speaker_model(SPEAKER_MODEL), 2)
    counts = [
        len({turn.speaker for turn in _diarize(networks, np.concatenate(parts))})
        for parts in _readers("chapters").values()
    ]
    yield f"speakers found in each: {counts}"


def voices(flags: argparse.Namespace) -> Iterator[str]:
    """Three readers take turns. Two of them are known from another clip, as is a fourth."""
    recognizer, random = _recognizer(flags), np.random.default_rng(flags.seed)
    readers = _readers("clean", "other")
    right = wrong = 0
    for _ in range(trials := 16):
        *present, absent = map(str, random.choice(list(readers), 4, False))
        samples, turns = _in_turns({name: readers[name][1:] for name in present}, 60, random)
        known = {name: readers[name][0][: 4 * SAMPLE_RATE] for name in (*present[:2], absent)}
        result = recognizer.transcribe(samples, language="en", voices=known)
        for name in known.keys() & {turn.speaker for turn in result.turns}:
            own = [turn for turn in result.turns if turn.speaker == name]
            shared = sum(_overlap(a, b) for a in own for b in turns if b.speaker == name)
            is_right = shared > sum(turn.end - turn.start for turn in own) / 2
            right, wrong = right + is_right, wrong + (not is_right)
    yield f"{right} of {2 * trials} known voices were named, and {wrong} names were wrong"


def hour(flags: argparse.Namespace) -> Iterator[str]:
    samples, turns = _in_turns(_readers("chapters"), 60 * flags.minutes, np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "hour.wav"), samples, SAMPLE_RATE)
        for diarize in (False, True):
            with multiprocessing.get_context("spawn").Pool(1) as process:
                result, cost = process.apply(_measured, (flags, path, diarize))
            yield f"{'with' if diarize else 'without'} speakers: {cost}"
    score = score_speakers(turns, result)
    yield f"{score.counts[0]} labels; {_summary([score], with_der=False)}"


def peer(flags: argparse.Namespace) -> Iterator[str]:
    """Diarization alone, on the same two files and 2 threads, taking turns clip by clip."""
    embedding = fetch(resolve_speaker_model(SPEAKER_MODEL))
    networks = SpeakerFinder(embedding, 2)
    results: dict[str, list[tuple[SpeakerScore, float, float]]] = {}
    audio = 0.0
    with tempfile.TemporaryDirectory() as folder:
        segmentation = _with_sherpa_metadata(fetch(SEGMENTATION), Path(folder))
        command = [peers.sherpa_onnx(), str(PEER), str(segmentation), str(embedding)]
        for path, reference in _conversations():
            np.save(file := Path(folder, "clip.npy"), samples := corpus.read(path))
            audio += len(samples) / SAMPLE_RATE
            began = time.perf_counter(), time.process_time()
            found = _diarize(networks, samples)
            runs = {"asr-runtime": (found, time.perf_counter() - began[0])}
            runs["asr-runtime"] += (time.process_time() - began[1],)
            for threshold in PEER_THRESHOLDS:
                turns, *times = json.loads(
                    subprocess.check_output([*command, file, str(threshold)])
                )
                runs[f"sherpa-onnx at {threshold}"] = ([Turn(*turn) for turn in turns], *times)
            for name, (turns, *times) in runs.items():
                score = score_speakers(reference, Transcript(turns=turns))
                results.setdefault(name, []).append((score, *times))
    for name, rows in results.items():
        scores, seconds, cpu_seconds = zip(*rows, strict=True)
        yield (
            f"{name}: {_summary(scores)}, {audio / sum(seconds):.1f} times real time, "
            f"{sum(cpu_seconds) / audio:.4f} CPU seconds a second"
        )


def _recognizer(flags: argparse.Namespace) -> Recognizer:
    return Recognizer(corpus.model_source(flags.model), speaker_model=SPEAKER_MODEL)


def _conversations() -> list[tuple[Path, tuple[Turn, ...]]]:
    paths = sorted((corpus.speech_folder() / "conversations").glob("*.flac"))
    return [(path, read_rttm(path.with_suffix(".rttm"))) for path in paths]


def _readers(*sets: str) -> dict[str, list[Floats]]:
    clips = (clip for name in sets for clip in corpus.utterances(name))
    groups = groupby(clips, lambda clip: clip.name.split("-")[0])
    return {name: [clip.samples for clip in own] for name, own in groups}


def _in_turns(
    readers: dict[str, list[Floats]], seconds: float, random: np.random.Generator
) -> tuple[Floats, list[Turn]]:
    """An utterance at a time. Everyone speaks before anyone speaks again."""
    parts, turns, now = [], [], 0.0
    while now < seconds or len(turns) < len(readers):
        for name in map(str, random.permutation(list(readers))):
            parts.append(readers[name][len(turns) // len(readers) % len(readers[name])])
            turns.append(Turn(now, now := now + len(parts[-1]) / SAMPLE_RATE, name))
    return np.concatenate(parts), turns


def _diarize(networks: SpeakerFinder, samples: Floats) -> list[Turn]:
    with closing(networks.follow()) as windows:
        windows.feed(samples)
        speakers = enumerate(find_speakers([*windows.take(finishes=True)], ANY_COUNT, 0.0))
    return [Turn(*span, str(index)) for index, speaker in speakers for span in speaker.spans]


def _measured(flags: argparse.Namespace, path: Path, diarize: bool) -> tuple[Transcript, str]:
    recognizer, began = _recognizer(flags), time.perf_counter()
    result = recognizer.transcribe(path, language="en", word_timestamps=True, diarize=diarize)
    return result, f"{time.perf_counter() - began:.0f} s, {peak_megabytes():.0f} MB"


def _with_sherpa_metadata(graph: Path, folder: Path) -> Path:
    """sherpa-onnx reads the model's geometry from the file."""
    import onnx

    model = onnx.load(graph)
    geometry = {"sample_rate": 16_000, "window_size": 160_000, "receptive_field_size": 991}
    geometry |= {"receptive_field_shift": 270, "num_speakers": 3}
    geometry |= {"powerset_max_classes": 2, "num_classes": 7}
    onnx.helper.set_model_props(model, {name: str(value) for name, value in geometry.items()})
    onnx.save(model, path := folder / "segmentation.onnx")
    return path


def _overlap(one: Turn, other: Turn) -> float:
    return max(min(one.end, other.end) - max(one.start, other.start), 0.0)


def _summary(scores: Sequence[SpeakerScore], *, with_der: bool = True) -> str:
    rates = SpeakerRates.of(scores)
    parts = [f"DER {rates.der:.1f}%"] * with_der
    if rates.wrong_words is not None:
        parts.append(f"{rates.wrong_words:.2f}% of words with the wrong speaker")
    return ", ".join([*parts, f"count right in {rates.right_counts} of {rates.clips}"])


CHECKS: dict[str, Callable[[argparse.Namespace], Iterator[str]]] = {
    check.__name__: check for check in (conversations, staged, chapters, voices, hour, peer)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--minutes", type=float, default=60, help="for `hour`")
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()
    for name in flags.checks:
        for line in CHECKS[name](flags):
            print(f"{flags.model}, {name}: {line}", flush=True)
    print(corpus.machine(), file=sys.stderr)


if __name__ == "__main__":
    main()
