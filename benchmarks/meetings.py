"""Live speakers and channels, and `asr-runtime record` on virtual devices.

`recorded` needs PulseAudio, as the tests of recording do, whose devices it uses.
"""

import argparse
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal

from asr_runtime import Recognizer, Segment, Transcript, Turn, load_audio
from asr_runtime.apps.desktop.meeting.clocks import InStep
from asr_runtime.apps.desktop.meeting.flac import FlacWriter
from asr_runtime.apps.evaluation.scoring import normalise
from asr_runtime.apps.evaluation.speakers import read_rttm, score_speakers
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from asr_runtime.text.alignment import align
from asr_runtime.transcript import turns_of
from benchmarks import conversations, corpus, lively_calls
from benchmarks.speaker_weights import SPEAKER_MODEL

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

BLOCK = 512
ECHO_DELAY, ECHO_GAIN = 0.09, 0.7
DRIFT = 200e-6


def finals(
    recognizer: Recognizer, samples: Floats, **keywords: object
) -> list[tuple[Segment, float]]:
    """Each with the time at which it came, as if played in real time, but skipping idle waits."""
    found, now, fed = [], 0.0, 0
    with recognizer.stream(language="en", word_timestamps=True, **keywords) as stream:
        while fed <= len(samples):
            arrived = max(int(now * SAMPLE_RATE) // BLOCK * BLOCK, fed + BLOCK)
            now, began = max(now, arrived / SAMPLE_RATE), time.perf_counter()
            events = stream.feed(samples[fed:arrived])
            events += stream.finish() if arrived > len(samples) else []
            now, fed = now + time.perf_counter() - began, arrived
            found += [(each, now) for each in events if isinstance(each, Segment) and each.text]
    return found


def right_words(reference: Sequence[Turn], segments: Sequence[Segment]) -> tuple[int, int]:
    """And all the words."""
    result = Transcript(segments=tuple(segments), turns=turns_of(segments))
    wrong, words = score_speakers(reference, result).words
    return words - wrong, words


def share(rows: Sequence[tuple[int, int]]) -> str:
    right, words = np.sum(rows, axis=0)
    return f"{right / words:.1%} of {words} words"


def voices(recognizer: Recognizer) -> Iterator[str]:
    rows, later, unmarked = {}, [], []
    for path in sorted((corpus.speech_folder() / "conversations").glob("*.flac")):
        plain, named = (finals(recognizer, load_audio(path), diarize=way) for way in (False, True))
        came = {segment.end: at for segment, at in plain}
        later += [at - came[s.end] for s, at in named if s.ends_utterance and s.end in came]
        reference = read_rttm(path.with_suffix(".rttm"))
        rows[path.name] = right_words(reference, [segment for segment, _ in named])
        unmarked.append(right_words(reference, [s for s, _ in named if not s.doubtful]))
    for kind, prefix in (("all", ""), ("calls", "call"), ("meetings", "ami")):
        own = [row for name, row in rows.items() if name.startswith(prefix)]
        yield f"{kind}: {share(own)} have the right speaker"
    yield f"in finals that are not doubtful: {share(unmarked)}"
    median, most = 1000 * np.quantile(later, [0.5, 0.9])
    yield f"finals come {median:.0f} ms later at the median, and 9 in 10 within {most:.0f} ms"


def calls() -> Iterator[tuple[Path, str, Floats, str]]:
    """The caller is at the microphone, which may also hear the agent from a loudspeaker."""
    texts = {clip.name: clip.text for clip in corpus.utterances("calls")}
    for seed, path in enumerate(lively_calls.calls()):
        far, near = lively_calls.sides_of(path)[0].T
        room = conversations.room(0.3, 0.8, np.random.default_rng(seed))
        echo = signal.fftconvolve(far, np.pad(room, (int(ECHO_DELAY * SAMPLE_RATE), 0)))
        for way, gain in (("headphones", 0), ("loudspeakers", ECHO_GAIN)):
            sides = np.stack([near + gain * echo[: len(far)], far], axis=1, dtype=np.float32)
            yield path, way, sides, texts[path.name]


def word_error_rate(pairs: Sequence[tuple[str, Sequence[Segment]]]) -> float:
    clips = [corpus.Utterance("", np.empty(0, np.float32), said) for said, _ in pairs]
    ordered = (sorted(segments, key=lambda each: each.start) for _, segments in pairs)
    return corpus.word_error_rate(clips, [Transcript(segments=each).text for each in ordered])


def summaries(runs: dict[str, list[tuple[Path, str, Sequence[Segment]]]]) -> Iterator[str]:
    for name, own in runs.items():
        rows = [right_words(read_rttm(path.with_suffix(".rttm")), each) for path, _, each in own]
        rate = word_error_rate([run[1:] for run in own])
        yield f"{name}: WER {rate:.2f}, and {share(rows)} have the right side"


def channels(recognizer: Recognizer) -> Iterator[str]:
    runs: dict[str, list[tuple[Path, str, Sequence[Segment]]]] = {}
    for path, way, sides, said in calls():
        for name, diarize in (("channels", False), ("channels and voices", True)):
            live = finals(recognizer, sides, split_channels=True, diarize=diarize, partials=False)
            runs.setdefault(f"{way}, live {name}", []).append((path, said, [s for s, _ in live]))
        whole = recognizer.transcribe(sides, diarize=True, word_timestamps=True)
        runs.setdefault(f"{way}, as an array", []).append((path, said, whole.segments))
    yield from summaries(runs)


def recorded(recognizer: Recognizer) -> Iterator[str]:
    from helpers.meetings import Recorder, opened_devices

    runs: dict[str, list[tuple[Path, str, Sequence[Segment]]]] = {}
    waits, sides_right = [], {}
    with opened_devices() as devices, tempfile.TemporaryDirectory() as folder:
        for path, way, sides, said in calls():
            name = Path(folder, f"{path.stem}-{way}")
            with Recorder(name, *["--speaker-model", SPEAKER_MODEL] * bool(SPEAKER_MODEL)) as run:
                devices.talk(sides)
                began = time.perf_counter()
                run.stop()
                waits.append(time.perf_counter() - began)
            fits = signal.correlate(run.samples[:, 1], sides[:, 1], method="fft")
            final = _earlier(run.transcript, (fits.argmax() - len(sides) + 1) / SAMPLE_RATE)
            runs.setdefault(f"{way}, final", []).append((path, said, final))
            sides_right.setdefault(way, []).append(_right_captions(run.captions, path))
            if way == "headphones":
                whole = recognizer.transcribe(path, diarize=True, word_timestamps=True)
                runs.setdefault("the calls' own files", []).append((path, said, whole.segments))
    yield from summaries(runs)
    for way, rows in sides_right.items():
        yield f"{way}, captions: {share(rows)} have the right side"
    yield f"from Ctrl-C to the end: {statistics.median(waits):.1f} s, at most {max(waits):.1f} s"


def _right_captions(captions: Sequence[str], path: Path) -> tuple[int, int]:
    """They have no times. A word is wrong if only the other side's text has it there."""
    said = [
        normalise(
            " ".join(t.text for t in lively_calls.sides_of(path)[1] if t.speaker == side), "en"
        )
        for side in lively_calls.SIDES
    ]
    shown: dict[str, list[str]] = {}
    for speaker, _, text in (line.partition(": ") for line in captions):
        shown.setdefault(speaker.rstrip("?"), []).extend(normalise(text, "en").split())
    wrong = 0
    for words in shown.values():
        own, other = sorted((align(words, each.split()) for each in said), key=len, reverse=True)
        wrong += len(other.keys() - own.keys())
    return (total := sum(map(len, shown.values()))) - wrong, total


def _earlier(transcript: Transcript, seconds: float) -> list[Segment]:
    def moved(part):
        return replace(part, start=part.start - seconds, end=part.end - seconds)

    return [replace(moved(s), words=[*map(moved, s.words)]) for s in transcript.segments]


def clocks(_: Recognizer) -> Iterator[str]:
    """Two hours, with a tick in both sides every 10 s, and gaps in the system's sound."""
    from helpers.clocks import arrivals, skews

    for drift in (DRIFT, -DRIFT):
        with tempfile.TemporaryDirectory() as folder:
            file, in_step = FlacWriter(path := Path(folder, "long.flac"), 2), InStep(2)
            tracemalloc.start()
            peaks = {}
            for side, arrived in arrivals(7200, drift, gaps=[(1000, 1300), (4003, 4003.2)]):
                in_step.add(side, arrived)
                if len(samples := in_step.take(arrived.at)):
                    file.write(samples)
                peaks[arrived.at > 3600] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            file.close()
            apart = 1000 * np.abs(skews(path))
        yield (
            f"{1e6 * drift:+.0f} ppm: at most {apart.max():.1f} ms apart in {len(apart)} ticks; "
            f"memory peaks at {peaks[False]:.1f} MB after an hour, and {peaks[True]:.1f} after two"
        )


CHECKS: dict[str, Callable[[Recognizer], Iterator[str]]] = {
    check.__name__: check for check in (voices, channels, recorded, clocks)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="auto", help="for `voices` and `channels`")
    flags = parser.parse_args()
    recognizer = Recognizer(corpus.model_source(flags.model), speaker_model=SPEAKER_MODEL)
    for name in flags.checks:
        for line in CHECKS[name](recognizer):
            print(f"{name}: {line}", flush=True)
    print(corpus.machine(), file=sys.stderr)


if __name__ == "__main__":
    main()
