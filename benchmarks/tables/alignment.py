"""How near the default's word times are to those of the Montreal Forced Aligner."""

from collections.abc import Iterator

import numpy as np

from asr_runtime import Recognizer, Transcript
from benchmarks.data import corpus
from benchmarks.tables import Rows


def measure() -> Rows:
    yield "", "Median error, ms", "Within 150 ms, %"
    timed = corpus.word_times()
    clips = [clip for clip in corpus.utterances("clean") if clip.name in timed][::3]
    with Recognizer() as recognizer:
        audios = (clip.samples for clip in clips)
        ways = {
            "`transcribe`": recognizer.transcribe_many(audios, word_timestamps=True),
            "`align`": (recognizer.align(clip.samples, clip.text) for clip in clips),
        }
        for name, results in ways.items():
            pairs = zip(clips, results, strict=True)
            errors = [e for clip, result in pairs for e in _edge_errors(timed[clip.name], result)]
            within = np.mean(np.round(errors, 3) <= 0.15)
            yield name, f"{1000 * np.median(errors):.0f}", f"{100 * within:.0f}"


def _edge_errors(reference: list[tuple[str, float, float]], result: Transcript) -> Iterator[float]:
    """Of the words that were recognised."""
    words = [word for segment in result.segments for word in segment.words]
    for text, start, end in reference:
        if found := [word for word in words if corpus.bare(word.text) == text]:
            word = min(found, key=lambda word: abs(word.start - start))
            yield from (abs(word.start - start), abs(word.end - end))
