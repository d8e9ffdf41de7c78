"""Counts the words that are marked as doubtful, and the errors that those marks catch."""

import argparse
from typing import NamedTuple

import jiwer
import numpy as np

from asr_runtime import Transcript
from asr_runtime.apps.cli.tables import table
from asr_runtime.apps.evaluation.scoring import normalise
from asr_runtime.text.alignment import align
from benchmarks import corpus, replay, trials

SETS = ("other", "conversations", "learners")


class Marks(NamedTuple):
    errors: int
    caught: int
    words: int
    marked: int


def count_marks(reference: str, transcript: Transcript) -> Marks:
    """A missing word is caught by a mark on either of its neighbours."""
    words = [word for segment in transcript.segments for word in segment.words]
    found = normalise(transcript.text, "en").split()
    # The normaliser joins and splits words, so each of its own goes back to those it came from.
    pieces = [(piece, w.doubtful) for w in words for piece in normalise(w.text, "en").split()]
    places = align(found, [piece for piece, _ in pieces])
    marked = []
    for at in range(len(found)):
        first = max((b + (a < at) for a, b in places.items() if a <= at), default=0)
        last = min((b + (a == at) for a, b in places.items() if a >= at), default=len(pieces))
        marked.append(any(doubtful for _, doubtful in pieces[first:last]))
    errors = caught = 0
    for chunk in jiwer.process_words(normalise(reference, "en"), " ".join(found)).alignments[0]:
        first, last = chunk.hyp_start_idx, chunk.hyp_end_idx
        if chunk.type == "delete":
            errors += (count := chunk.ref_end_idx - chunk.ref_start_idx)
            caught += count * any(marked[max(first - 1, 0) : first + 1])
        elif chunk.type != "equal":
            errors, caught = errors + last - first, caught + sum(marked[first:last])
    return Marks(errors, caught, len(words), sum(word.doubtful for word in words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["parakeet", "auto", "auto+verify", "whisper-base", "moonshine-tiny", "granite"]
    parser.add_argument("--models", nargs="+", default=usual)
    flags, _ = replay.parse(parser)
    clips = [clip for name in SETS for clip in corpus.utterances(name)]
    rows = [("MODEL", "HALF", "ERRORS", "WORDS MARKED %", "ERRORS CAUGHT %")]
    for model in flags.models:
        name, _, verify = model.partition("+")
        options = {
            "language": "en",
            "word_timestamps": True,
            "verify": bool(verify),
            "numerals": False,
        }
        results = (replay.recognizer(name).transcribe(clip.samples, **options) for clip in clips)
        counts = np.array([count_marks(c.text, r) for c, r in zip(clips, results, strict=True)])
        for half in (*trials.HALVES, "both"):
            own = [half in (trials.half_of(clip), "both") for clip in clips]
            errors, caught, words, marked = counts[own].sum(axis=0)
            shares = (f"{100 * marked / words:.1f}", f"{100 * caught / errors:.1f}")
            rows.append((model, half, str(errors), *shares))
    print(table(rows))


if __name__ == "__main__":
    main()
