"""What a pause for thought does to dictated text, beside the same sentence without it.

The pause is put between two words that have no punctuation between them. Word times are
not exact, so it sometimes splits a word.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from asr_runtime import Recognizer, Segment
from asr_runtime.apps.cli.tables import table
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from asr_runtime.text.alignment import align
from asr_runtime.text.scripts import ends_sentence
from benchmarks import corpus, replay

PAUSE_SECONDS = 1.2
CLIP_SECONDS = (3, 8)
STEP = SAMPLE_RATE // 100
FAULTS = ("words changed", "stray capital", "stray full stop", "turn ended")


def faults(recognizer: Recognizer, samples: Floats, seed: int, turn_end: str) -> Iterator[str]:
    whole = recognizer.transcribe(samples, language="en", word_timestamps=True)
    words = [word for segment in whole.segments for word in segment.words]
    places = [at for at in range(2, len(words) - 2) if words[at].text[-1].isalpha()]
    at = np.random.default_rng(seed).choice(places)
    cut = _quietest(samples, (words[at].end + words[at + 1].start) / 2)
    room = np.zeros(round(PAUSE_SECONDS * SAMPLE_RATE), np.float32)
    stream = recognizer.stream(language="en", turn_end=turn_end, partials=False)
    events = stream.feed(np.concatenate([samples[:cut], room, samples[cut:]])) + stream.finish()
    finals = [event for event in events if isinstance(event, Segment) and event.text]
    if any(
        a.ends_utterance and a.end < cut / SAMPLE_RATE + 0.5 < b.start for a, b in pairwise(finals)
    ):
        yield "turn ended"
    said, live = [word.text.strip() for word in words], " ".join(f.text for f in finals).split()
    found = align(said, live)
    if at not in found or found.get(at + 1) != found[at] + 1:
        yield "words changed"
        return
    if any(live[found[each]][0].isupper() > said[each][0].isupper() for each in (at, at + 1)):
        yield "stray capital"
    if ends_sentence(live[found[at]]):
        yield "stray full stop"


def _quietest(samples: Floats, seconds: float) -> int:
    """Within 50 ms."""
    first = round(seconds * SAMPLE_RATE) - 5 * STEP
    levels = samples[first : first + 10 * STEP].reshape(-1, STEP).std(axis=1)
    return first + int(levels.argmin()) * STEP + STEP // 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--half", type=int, choices=(0, 1), default=1, help="of the clips")
    flags, _ = replay.parse(parser)
    clips = [c for c in corpus.utterances("clean") if CLIP_SECONDS[0] < c.seconds < CLIP_SECONDS[1]]
    clips = [clip for clip in clips if len(clip.text.split()) > 7][flags.half :: 2]
    recognizer, rows = replay.recognizer(flags.model), [(f"OF {len(clips)}", *FAULTS)]
    for turn_end in ("pause", "words"):
        found = (faults(recognizer, c.samples, seed, turn_end) for seed, c in enumerate(clips))
        counts = Counter(fault for own in found for fault in own)
        rows.append((turn_end, *(str(counts[fault]) for fault in FAULTS)))
    print(f"{table(rows)}\n{corpus.machine()}")


if __name__ == "__main__":
    main()
