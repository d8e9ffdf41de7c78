"""Measures `Recognizer.align`: its word times, its marks, its refusals, its speed and memory."""

import argparse
import os
import random
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import soundfile

from asr_runtime import AsrError, Recognizer, Transcript, Word
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks import corpus
from benchmarks.corpus import Utterance

PARAGRAPH = 5  # Utterances.
MARKED_SETS = ("other", "conversations", "learners")


def words_of(transcript: Transcript) -> list[Word]:
    return [word for segment in transcript.segments for word in segment.words]


def edge_errors(clip: Utterance, words: Sequence[Word], offset: float = 0.0) -> Iterable[float]:
    """`words` are that clip's own. Every word that the reference times counts, found or not."""
    for text, start, end in corpus.word_times().get(clip.name, ()):
        found = (word for word in words if corpus.bare(word.text) == text)
        word = min(found, key=lambda word: abs(word.start - offset - start))
        yield from (abs(word.start - offset - start), abs(word.end - offset - end))


def summary(errors: Sequence[float]) -> str:
    within = np.mean(np.round(errors, 3) <= 0.15)
    return (
        f"median {np.median(errors) * 1000:.0f} ms, {within:.1%} within 150 ms, {len(errors)} edges"
    )


def share_marked(words: Sequence[Word]) -> str:
    return f"{sum(word.doubtful for word in words)} of {len(words)}"


def clean(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    timed = corpus.word_times()
    clips = [clip for clip in corpus.utterances("clean") if clip.name in timed][:: flags.every]
    results = ((clip, words_of(recognizer.align(clip.samples, clip.text))) for clip in clips)
    return summary([error for pair in results for error in edge_errors(*pair)])


def long(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """With its own text, and then with one paragraph taken out and another's put in elsewhere."""
    clips = corpus.utterances("chapters")
    samples, third = corpus.joined(clips).samples, len(clips) // 3
    placed = [*zip(clips, accumulate((clip.seconds for clip in clips), initial=0.0), strict=False)]
    added = [(clip, None) for clip in corpus.utterances("other")[:PARAGRAPH]]
    edited = [*placed[:third], *placed[third + PARAGRAPH : 2 * third], *added, *placed[2 * third :]]
    lines, times = [], []
    for name, parts in (("whole", placed), ("edited", edited)):
        result = recognizer.align(samples, "\n".join(clip.text for clip, _ in parts))
        found, errors, spoken, unspoken = iter(words_of(result)), [], [], []
        times.append({})
        for clip, offset in parts:
            words = times[-1][clip.name] = [next(found) for _ in clip.text.split()]
            (unspoken if offset is None else spoken).extend(words)
            errors += () if offset is None else edge_errors(clip, words, offset)
        lines.append(
            f"{name}: {summary(errors)}; doubtful: {share_marked(spoken)} spoken words, "
            f"{share_marked(unspoken)} added ones; {len(result.warnings)} warnings"
        )
    whole, edited_times = times
    kept = whole.keys() & edited_times.keys()
    pairs = [pair for name in kept for pair in zip(whole[name], edited_times[name], strict=True)]
    moved = sum((a.start, a.end) != (b.start, b.end) for a, b in pairs)
    return "\n  ".join([f"the edit moved {moved} of {len(pairs)} other words", *lines])


def marks(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """Every tenth word is exchanged for another from the same set."""
    lines, generator = [""], random.Random(0)
    for name in MARKED_SETS:
        clips, right, wrong = corpus.utterances(name), [], []
        others, refused = [word for clip in clips for word in clip.text.split()], 0
        for clip in clips[:: flags.every]:
            said = clip.text.split()
            typed = [generator.choice(others) if at % 10 == 4 else w for at, w in enumerate(said)]
            try:
                words = words_of(recognizer.align(clip.samples, " ".join(typed), "en"))
            except AsrError:
                refused += 1
                continue
            for old, word in zip(said, words, strict=True):
                (right if corpus.bare(old) == corpus.bare(word.text) else wrong).append(word)
        lines.append(
            f"{name}: doubtful are {share_marked(wrong)} exchanged words and "
            f"{share_marked(right)} others; {refused} of {len(clips[:: flags.every])} refused"
        )
    return "\n  ".join(lines)


def strangers(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """Each clip is given the text of the one before it, which is often the same reader's."""
    refused = count = 0
    for clips in map(corpus.utterances, ("other", "learners")):
        for at in range(0, len(clips), flags.every):
            count += 1
            try:
                recognizer.align(clips[at].samples, clips[at - 1].text, "en")
            except AsrError:
                refused += 1
    return f"{refused} of {count} texts of another recording were refused"


def speed(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """The two commands, each from its start to its end, once their models are built."""
    clip, lines = corpus.long_recording(flags.minutes), [""]
    corpus.WORK.mkdir(parents=True, exist_ok=True)
    soundfile.write(audio := corpus.WORK / "long.flac", clip.samples, SAMPLE_RATE)
    (text := corpus.WORK / "long.txt").write_text(clip.text)
    for program, *arguments in (("asr-runtime", "align", audio, text), ("transcribe", audio)):
        command = [Path(sys.executable).with_name(program), *arguments, "-f", "srt"]
        began, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([*command, "-m", flags.model], check=True, capture_output=True)
        wall, used = time.perf_counter() - began, sum(os.times()[2:4]) - used
        lines.append(f"{program}: {wall:.1f} s, and {used:.1f} s of processor time")
    return "\n  ".join(lines)


def memory(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """The long recording, repeated in a file. Python's and NumPy's, without the model's own."""
    clip, path, lines = corpus.long_recording(), corpus.WORK / "repeated.flac", [""]
    corpus.WORK.mkdir(parents=True, exist_ok=True)
    recognizer.align(clip.samples[: 6 * SAMPLE_RATE], " ".join(clip.text.split()[:9]))
    for count in (1, flags.repeats):
        with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
            for _ in range(count):
                file.write(clip.samples)
        tracemalloc.start()
        result = recognizer.align(path, "\n".join([clip.text] * count))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        marked = share_marked(words_of(result))
        lines.append(
            f"{result.duration / 60:.0f} min: a peak of {peak / 1e6:.0f} MB; {marked} doubtful"
        )
    path.unlink()
    return "\n  ".join(lines)


CHECKS: dict[str, Callable[[Recognizer, argparse.Namespace], str]] = {
    check.__name__: check for check in (clean, long, marks, strangers, speed, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--every", type=int, default=1, help="use every Nth clip")
    parser.add_argument("--minutes", type=float, help="of the long recording, for speed")
    parser.add_argument("--repeats", type=int, default=9, help="of the long recording, for memory")
    flags = parser.parse_args()
    print(corpus.machine())
    recognizer = Recognizer(corpus.model_source(flags.model))
    for name in flags.checks:
        print(f"{name}: {CHECKS[name](recognizer, flags)}", flush=True)


if __name__ == "__main__":
    main()
