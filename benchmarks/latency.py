"""Plays recordings to a stream at real-time pace, and reports how late words and finals come."""

import argparse
import time
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from asr_runtime import Partial, Recognizer, Segment
from asr_runtime.cli.tables import table
from asr_runtime.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus

BLOCK = 512  # As a microphone delivers it.
PAUSE = 0.5
GAP_SECONDS = 1.0


class Shown(NamedTuple):
    at: float
    event: Partial | Segment


class Delays(NamedTuple):
    first: list[float]
    stable: list[float]
    corrected: list[bool]  # For each stable word.


def play(recognizer: Recognizer, audio: Floats, *, waits: bool) -> tuple[list[Shown], float]:
    """The events, and the time spent. As in listen(), each call gets all that is waiting."""
    stream = recognizer.stream(language="en", pause=PAUSE, word_timestamps=True)
    shown: list[Shown] = []
    fed, busy, began = 0, 0.0, time.perf_counter()
    while fed < len(audio):
        early = max(began + (fed + BLOCK) / SAMPLE_RATE - time.perf_counter(), 0)
        if waits:
            time.sleep(early)
        else:
            began -= early
        now = time.perf_counter()
        due = max(int((now - began) * SAMPLE_RATE) // BLOCK * BLOCK, fed + BLOCK)
        events, fed = stream.feed(audio[fed:due]), due
        events += stream.finish() if fed >= len(audio) else []
        busy += time.perf_counter() - now
        shown += [Shown(time.perf_counter() - began, event) for event in events]
    return shown, busy


def word_delays(shown: Sequence[Shown], ends: Sequence[tuple[str, float]]) -> Delays:
    delays = Delays([], [], [])
    for partials, at, finals in _runs(shown):
        words = [word for final in finals for word in final.words]
        said = [corpus.bare(word.text) for word in words]
        first, stable = dict.fromkeys(range(len(said)), at), dict.fromkeys(range(len(said)), at)
        for when, partial in reversed(partials):
            first |= dict.fromkeys(_matched(partial.stable + partial.tentative, said), when)
            stable |= dict.fromkeys(_matched(partial.stable, said), when)
        if partials:
            last = partials[-1][1].stable
            kept = len(_matched(last, said))
            delays.corrected.extend(index >= kept for index in range(len(last.split())))
        for index, word in enumerate(words):
            for text, end in ends:
                if text == said[index] and abs(end - word.end) < 0.5:
                    delays.first.append(first[index] - end)
                    delays.stable.append(stable[index] - end)
    return delays


def final_delays(shown: Sequence[Shown], audio: Floats) -> list[float]:
    """From the last 10 ms within 30 dB of the segment's loudest, whatever the detector says."""
    delays = []
    for at, event in shown:
        if isinstance(event, Segment) and event.text and event.ends_utterance:
            start, end = (
                round(event.start * 100),
                min(round(event.end * 100) + 10, len(audio) // 160),
            )
            levels = audio[start * 160 : end * 160].reshape(-1, 160).std(axis=1)
            delays.append(
                at - (start + int(np.flatnonzero(levels > levels.max() / 31.6)[-1]) + 1) / 100
            )
    return delays


def _runs(
    shown: Sequence[Shown],
) -> Iterator[tuple[list[tuple[float, Partial]], float, list[Segment]]]:
    partials: list[tuple[float, Partial]] = []
    finals: list[Segment] = []
    for (at, event), following in zip(shown, [*shown[1:], None], strict=True):
        if isinstance(event, Partial):
            partials.append((at, event))
            continue
        finals.append(event)
        if not following or isinstance(following.event, Partial) or following.at > at + 0.01:
            yield partials, at, finals
            partials, finals = [], []


def _matched(text: str, said: list[str]) -> list[int]:
    matcher = SequenceMatcher(None, [corpus.bare(word) for word in text.split()], said, False)
    return [b + step for _, b, size in matcher.get_matching_blocks() for step in range(size)]


def recording(workload: str, minutes: float) -> tuple[corpus.Utterance, list[tuple[str, float]]]:
    """The audio, and the reference end of each word that has one."""
    times = corpus.word_times()
    clips = corpus.utterances("chapters" if workload == "long" else "clean")
    if workload != "long":  # Clips with timed words, from all speakers.
        timed = [clip for clip in clips if clip.name in times]
        gap = np.zeros(round(GAP_SECONDS * SAMPLE_RATE), np.float32)
        ordered = (clip for start in range(8) for clip in timed[start::8])
        clips = [clip._replace(samples=np.append(clip.samples, gap)) for clip in ordered]
    parts, ends, offset = [], [], 0.0
    while offset < minutes * 60:
        parts.append(clip := clips[len(parts) % len(clips)])
        ends += [(word, offset + end) for word, _, end in times.get(clip.name, [])]
        offset += clip.seconds
    return corpus.joined(parts), ends


def idle_share(recognizer: Recognizer, seconds: int = 10) -> float:
    """Of one core, in a quiet room."""
    room = np.random.default_rng(0).normal(0, 1e-3, seconds * SAMPLE_RATE).astype(np.float32)
    began = time.process_time()
    play(recognizer, room, waits=True)
    return (time.process_time() - began) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--workloads", nargs="+", default=["utterances", "long"])
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument(
        "--skip-waits", action="store_true", help="move the clock on instead of idling"
    )
    flags = parser.parse_args()
    recognizer = Recognizer(corpus.model_source(flags.model))

    def spread(delays: Sequence[float]) -> str:
        middle, late = np.percentile(delays, [50, 95]) * 1000
        return f"{middle:.0f}, {late:.0f} ms (n={len(delays)})"

    columns = []
    for workload in flags.workloads:
        clip, ends = recording(workload, flags.minutes)
        shown, busy = play(recognizer, clip.samples, waits=not flags.skip_waits)
        finals = [event for _, event in shown if isinstance(event, Segment)]
        speech = sum(final.end - final.start for final in finals)
        delays = word_delays(shown, ends)
        wrong = corpus.word_error_rate([clip], [" ".join(final.text for final in finals)])
        corrected = f"{np.mean(delays.corrected):.1%} of {len(delays.corrected)}"
        columns.append(
            {
                flags.model: f"{workload}, {clip.seconds / 60:.1f} min",
                "word first shown (median, 95%)": spread(delays.first),
                "word stable": spread(delays.stable),
                "final after the speech": spread(final_delays(shown, clip.samples)),
                "stable words corrected": corrected,
                "partials a second of speech": f"{(len(shown) - len(finals)) / speech:.1f}",
                "work a second of speech": f"{busy / speech:.2f} s",
                "WER % of the finals": f"{wrong:.2f}",
            }
        )
    print(table([(name, *(column[name] for column in columns)) for name in columns[0]]))
    if not flags.skip_waits:
        print(f"In silence: {idle_share(recognizer):.1%} of one core")
    print(corpus.machine())


if __name__ == "__main__":
    main()
