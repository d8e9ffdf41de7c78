"""Who spoke when: errors on conversations, cost beside sherpa-onnx, and an hour of speakers."""

import argparse
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby
from pathlib import Path

import numpy as np
import soundfile

from asr_runtime import Recognizer, Segment, Transcript, Turn, Word, load_audio
from asr_runtime.apps.evaluation.speakers import (
    SpeakerRates,
    SpeakerScore,
    read_rttm,
    score_speakers,
)
from asr_runtime.apps.jobs.named_voices import named_voices
from asr_runtime.options import Options
from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.diarization import Diarization
from asr_runtime.pipeline.speakers.finding import find_speakers
from asr_runtime.store.hub_files import fetch
from asr_runtime.store.speaker_models import SEGMENTATION, resolve_speaker_model
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus, peers
from benchmarks.conversations import conversation, is_reader, tapes
from benchmarks.speaker_weights import SPEAKER_MODEL, heard, phrases_in
from benchmarks.worker import peak_megabytes

FIRST_HELD_OUT = 3000  # No threshold was chosen on this seed or a later one.
LEAST_SECONDS = 2.0  # Of speech, for a person in a real recording to be counted.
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
            counts = _people(result.turns), _people(reference)
            score = score_speakers(reference, result)._replace(counts=counts)
            runs.setdefault(way, {})[path.name] = score
    for way, scores in runs.items():
        for kind, prefix in (("all", ""), ("calls", "call"), ("meetings", "ami")):
            if chosen := [score for name, score in scores.items() if name.startswith(prefix)]:
                yield f"{way}, {kind}: {_summary(chosen)}"


def generated(flags: argparse.Namespace) -> Iterator[str]:
    recognizer, rows, marks = _recognizer(flags), [], []
    for seed in range(FIRST_HELD_OUT, FIRST_HELD_OUT + (flags.count or 100)):
        phrases, reference = heard(seed)
        text = _text(seed, recognizer, corpus.WORK / "words" / flags.model)
        diarization = Diarization(Options(), {})
        for phrase in phrases:
            diarization.add(None, phrase)
        result = diarization.label(text.segments, is_whole=True)
        score, words = score_speakers(reference, result), _words(result)
        rows.append((score, any("close call" in warning for warning in result.warnings)))
        sure = (replace(s, words=[w for w in s.words if not w.doubtful]) for s in result.segments)
        unmarked = score_speakers(reference, replace(result, segments=tuple(sure))).words
        marks.append((len(words), score.words[0], *unmarked))
    yield _summary([score for score, _ in rows])
    lone = [score.counts[0] for score, _ in rows if score.counts[1] == 1]
    yield f"one speaker in {lone.count(1)} of {len(lone)} recordings of one person"
    for sign, kind in enumerate(("too few", "right", "too many"), -1):
        warned = [w for score, w in rows if np.sign(score.counts[0] - score.counts[1]) == sign]
        yield f"count {kind} in {len(warned)}, of which {sum(warned)} warn of a close call"
    words, wrong, wrong_unmarked, unmarked = np.sum(marks, axis=0)
    caught = 1 - wrong_unmarked / wrong
    yield f"{1 - unmarked / words:.1%} of words are doubtful, and {caught:.0%} of the wrong ones"


def chapters(flags: argparse.Namespace) -> Iterator[str]:
    counts = [
        len({turn.speaker for turn in _diarize(np.concatenate(parts))})
        for parts in _readers("chapters").values()
    ]
    yield f"speakers found in each: {counts}"


def voices(flags: argparse.Namespace) -> Iterator[str]:
    """Of four readers in one meeting, three meet again elsewhere, with a stranger."""
    recognizer, random = _recognizer(flags), np.random.default_rng(FIRST_HELD_OUT)
    tallies: dict[str, list[tuple[int, ...]]] = {}
    for seed in range(2 * FIRST_HELD_OUT, 2 * FIRST_HELD_OUT + 2 * (flags.count or 30), 2):
        people = random.choice([*filter(is_reader, tapes())], 5, replace=False).tolist()
        first, second = conversation(seed, people[:4], 2), conversation(seed + 1, people[1:], 1)
        with tempfile.TemporaryDirectory() as folder:
            soundfile.write(Path(folder, "first.wav"), first.samples, SAMPLE_RATE)
            said = [Segment(**vars(turn), text="Words.") for turn in first.turns]
            (path := Path(folder, "first.json")).write_text(Transcript(segments=said).to("json"))
            known = named_voices(path, None)
            result = recognizer.transcribe(second.samples, voices=known, word_timestamps=True)
        truth, words = Activity(second.turns), _words(result)
        distances = truth.distances(np.array([(word.start + word.end) / 2 for word, _ in words]))
        talking = [{*compress(truth.speakers, row == row.min())} for row in distances]
        pairs = [(name, who) for (_, name), who in zip(words, talking, strict=True)]
        theirs = [name in who for name, who in pairs if who != {people[4]}]
        strangers = [name for name, who in pairs if who == {people[4]}]
        is_named = bool(strangers) and Counter(strangers).most_common(1)[0][0] in known
        telephones = [first.setting, second.setting].count("telephone")
        for kind in ("all", f"{telephones} of the two on a telephone"):
            tallies.setdefault(kind, []).append((sum(theirs), len(theirs), is_named, 1))
    for kind, rows in sorted(tallies.items()):
        right, all_words, named, meetings = np.sum(rows, axis=0)
        share = right / all_words
        yield f"{kind}: {share:.1%} of words named right; {named} of {meetings} strangers named"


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
    results: dict[str, list[tuple[SpeakerScore, float, float]]] = {}
    audio = 0.0
    with tempfile.TemporaryDirectory() as folder:
        segmentation = _with_sherpa_metadata(fetch(SEGMENTATION), Path(folder))
        command = [peers.sherpa_onnx(), str(PEER), str(segmentation), str(embedding)]
        for path, reference in _conversations():
            np.save(file := Path(folder, "clip.npy"), samples := corpus.read(path))
            audio += len(samples) / SAMPLE_RATE
            began = time.perf_counter(), time.process_time()
            found = _diarize(samples)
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


def _text(seed: int, recognizer: Recognizer, folder: Path) -> Transcript:
    """It is kept in the folder, since it takes longer than the speakers."""
    if not (path := folder / f"{seed}.json").exists():
        samples = conversation(seed).samples
        text = recognizer.transcribe(samples, language="en", word_timestamps=True)
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text.to("json"), "utf-8")
    return Transcript.from_json(path.read_text("utf-8"))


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


def _diarize(samples: Floats) -> list[Turn]:
    speakers = enumerate(find_speakers(phrases_in(samples), ANY_COUNT).speakers)
    return [Turn(*span, str(index)) for index, speaker in speakers for span in speaker.spans]


def _people(turns: Sequence[Turn]) -> int:
    seconds = Activity(turns).seconds_within(np.zeros(1), np.full(1, np.inf))
    return int((seconds >= LEAST_SECONDS).sum())


def _words(transcript: Transcript) -> list[tuple[Word, str | None]]:
    return [(word, segment.speaker) for segment in transcript.segments for word in segment.words]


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


def _summary(scores: Sequence[SpeakerScore], *, with_der: bool = True) -> str:
    rates = SpeakerRates.of(scores)
    parts = [f"DER {rates.der:.1f}%"] * with_der
    if rates.wrong_words is not None:
        parts.append(f"{rates.wrong_words:.2f}% of words with the wrong speaker")
    return ", ".join([*parts, f"count right in {rates.right_counts} of {rates.clips}"])


CHECKS: dict[str, Callable[[argparse.Namespace], Iterator[str]]] = {
    check.__name__: check for check in (conversations, generated, chapters, voices, hour, peer)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--minutes", type=float, default=60, help="for `hour`")
    parser.add_argument("--count", type=int, help="of conversations, for `generated` and `voices`")
    flags = parser.parse_args()
    for name in flags.checks:
        for line in CHECKS[name](flags):
            print(f"{flags.model}, {name}: {line}", flush=True)
    print(corpus.machine(), file=sys.stderr)


if __name__ == "__main__":
    main()
