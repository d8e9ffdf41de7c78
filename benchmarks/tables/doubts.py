"""Counts the words that are marked as doubtful, and the errors that those marks catch."""

from typing import NamedTuple

import jiwer
import numpy as np

from asr_runtime import Recognizer, Transcript
from asr_runtime.apps.evaluation.scoring import normalise
from asr_runtime.text.alignment import align
from benchmarks.data import corpus, trials
from benchmarks.tables import Rows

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


def measure() -> Rows:
    yield "", "Errors", "Words marked, %", "Errors caught, %"
    clips = [clip for name in SETS for clip in corpus.utterances(name)]
    clips = [clip for clip in clips if trials.half_of(clip) == "held-out"]
    options = {"language": "en", "word_timestamps": True, "numerals": False}
    with Recognizer() as recognizer:
        for name, verify in (("`auto`", False), ("`--verify`", True)):
            audios = (clip.samples for clip in clips)
            results = recognizer.transcribe_many(audios, verify=verify, **options)
            counts = [*map(count_marks, (clip.text for clip in clips), results)]
            errors, caught, words, marked = np.sum(counts, axis=0)
            yield name, str(errors), f"{100 * marked / words:.0f}", f"{100 * caught / errors:.0f}"
