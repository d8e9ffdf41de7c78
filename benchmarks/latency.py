"""Plays recordings to a stream at real-time pace, and reports how late words and finals come.

Every word is timed, from its end in the same model's transcript of the whole file.
"""

import argparse
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr_runtime import Cancelled, Partial, Recognizer, Segment, Word
from asr_runtime.apps.cli.tables import table
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks import corpus

BLOCK = 512  # As a microphone delivers it.
PAUSE = 0.5
GAP_SECONDS = 1.0
WORKLOADS = ("utterances", "long", "conversations")


class Shown(NamedTuple):
    at: float
    event: Partial | Segment


@dataclass
class Delays:
    first: list[float] = field(default_factory=list)
    stable: list[float] = field(default_factory=list)
    final: list[float] = field(default_factory=list)  # After the pause has passed.
    words: int = 0
    changes: int = 0  # Of words that had been shown.
    stable_words: int = 0
    corrected: int = 0

    def add(self, shown: Sequence[Shown], reference: Sequence[Word], audio: Floats) -> None:
        said, times = [], []
        for partials, at, finals in _runs(shown):
            words = _bare(" ".join(final.text for final in finals))
            first, stable = [at] * len(words), [at] * len(words)
            for when, partial in reversed(partials):
                for index in _matched(_bare(partial.stable + partial.tentative), words).values():
                    first[index] = when
                for index in _matched(_bare(partial.stable), words).values():
                    stable[index] = when
            texts = [*(_bare(p.stable + p.tentative) for _, p in partials), words]
            self.changes += sum(len(old) - len(_matched(old, new)) for old, new in pairwise(texts))
            promised = _bare(partials[-1][1].stable) if partials else []
            self.stable_words += len(promised)
            self.corrected += len(promised) - len(_matched(promised, words))
            said += words
            times += zip(first, stable, strict=True)
        self.words += len(said)
        for ours, theirs in _matched(said, [corpus.bare(w.text) for w in reference]).items():
            self.first.append(times[ours][0] - reference[theirs].end)
            self.stable.append(times[ours][1] - reference[theirs].end)
        self.final += [
            at - PAUSE - _end_of_sound(event, audio)
            for at, event in shown
            if isinstance(event, Segment) and event.text and event.ends_utterance
        ]


def play(
    recognizer: Recognizer, audio: Floats, *, waits: bool, partials: bool = True
) -> tuple[list[Shown], float]:
    """The events, and the time spent. As in listen(), each call gets all that is waiting."""
    stream = recognizer.stream(language="en", pause=PAUSE, partials=partials)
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


def recordings(workload: str, minutes: float) -> list[corpus.Utterance]:
    if workload == "conversations":
        return corpus.utterances(workload)
    if workload == "long":
        return [corpus.long_recording(minutes)]
    gap = np.zeros(round(GAP_SECONDS * SAMPLE_RATE), np.float32)
    clips = [c._replace(samples=np.append(c.samples, gap)) for c in corpus.utterances("clean")]
    clips = [clip for start in range(11) for clip in clips[start::11]]  # From all speakers.
    count = (np.cumsum([clip.seconds for clip in clips]) <= 60 * minutes).sum()
    return [corpus.joined(clips[:count])]


def measure(recognizer: Recognizer, workload: str, flags: argparse.Namespace) -> dict[str, str]:
    clips, delays, work, file_work = recordings(workload, flags.minutes), Delays(), 0.0, 0.0
    live, whole = [], []
    for clip in clips:
        began = time.perf_counter()
        result = recognizer.transcribe(clip.samples, language="en", word_timestamps=True)
        file_work += time.perf_counter() - began
        waits = flags.upload or not flags.skip_waits
        with _uploading(recognizer, flags.upload):
            shown, busy = play(recognizer, clip.samples, waits=waits, partials=flags.partials)
        delays.add(shown, [word for part in result.segments for word in part.words], clip.samples)
        live.append(" ".join(event.text for _, event in shown if isinstance(event, Segment)))
        whole.append(result.text)
        work += busy
    seconds = sum(clip.seconds for clip in clips)
    errors = (f"{corpus.word_error_rate(clips, texts):.2f}" for texts in (live, whole))
    return {
        flags.model: f"{workload}, {seconds / 60:.1f} min",
        "word first shown (median, 95%)": _spread(delays.first),
        "word stable": _spread(delays.stable),
        "final after the pause": _spread(delays.final),
        "changes to shown words": f"{delays.changes / delays.words:.2f} a word",
        "stable words corrected": f"{delays.corrected} of {delays.stable_words}",
        "WER % live; as a file": "; ".join(errors),
        "work a second; as a file": f"{work / seconds:.3f}; {file_work / seconds:.3f} s",
    }


@contextmanager
def _uploading(recognizer: Recognizer, is_wanted: bool) -> Iterator[None]:
    """A long file on the same model, which begins just before the stream."""
    cancel = threading.Event()

    def upload(samples: Floats) -> None:
        with suppress(Cancelled):
            while True:
                recognizer.transcribe(samples, language="en", cancel=cancel)

    if is_wanted:
        threading.Thread(target=upload, args=[corpus.long_recording().samples]).start()
        time.sleep(2)
    try:
        yield
    finally:
        cancel.set()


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


def _end_of_sound(segment: Segment, audio: Floats) -> float:
    """Its last 10 ms within 30 dB of its loudest, whatever the detector says."""
    start, end = round(segment.start * 100), min(round(segment.end * 100) + 10, len(audio) // 160)
    levels = audio[start * 160 : end * 160].reshape(-1, 160).std(axis=1)
    return (start + int(np.flatnonzero(levels > levels.max() / 31.6)[-1]) + 1) / 100


def _bare(text: str) -> list[str]:
    return [corpus.bare(word) for word in text.split()]


def _matched(ours: list[str], theirs: list[str]) -> dict[int, int]:
    blocks = SequenceMatcher(None, ours, theirs, False).get_matching_blocks()
    return {a + step: b + step for a, b, size in blocks for step in range(size)}


def _spread(delays: Sequence[float]) -> str:
    middle, late = np.percentile(delays, [50, 95]) * 1000
    return f"{middle:.0f}, {late:.0f} ms (n={len(delays)})"


def idle_share(recognizer: Recognizer, seconds: int = 10) -> float:
    """Of one core, in a quiet room."""
    room = np.random.default_rng(0).normal(0, 1e-3, seconds * SAMPLE_RATE).astype(np.float32)
    began = time.process_time()
    play(recognizer, room, waits=True)
    return (time.process_time() - began) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="whisper-base")
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--minutes", type=float, default=3, help="of the utterances and of the long recording")
    add("--skip-waits", action="store_true", help="move the clock on instead of idling")
    add("--no-partials", dest="partials", action="store_false")
    add("--upload", action="store_true", help="transcribe a long file meanwhile")
    flags = parser.parse_args()
    recognizer = Recognizer(corpus.model_source(flags.model))
    columns = [measure(recognizer, workload, flags) for workload in flags.workloads]
    print(table([(name, *(column[name] for column in columns)) for name in columns[0]]))
    if not (flags.skip_waits or flags.upload):
        print(f"In silence: {idle_share(recognizer):.1%} of one core")
    print(corpus.machine())


if __name__ == "__main__":
    main()
