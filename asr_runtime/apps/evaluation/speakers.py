"""Scores who spoke when against a reference in RTTM, as NIST's md-eval and pyannote do."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr_runtime.errors import OptionError
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.text.files import read_text
from asr_runtime.transcript import Transcript, Turn

COLLAR = 0.25  # Seconds on each side of a reference turn's edges that are not scored.


class SpeakerScore(NamedTuple):
    seconds: tuple[float, float]  # Missed, invented or confused; and of reference speech.
    words: tuple[int, int]  # With the wrong speaker; and all.
    counts: tuple[int, int]  # Of speakers found; and in the reference.


class SpeakerRates(NamedTuple):
    """Pooled over clips, in percent."""

    der: float
    wrong_words: float | None  # None where the model gives no word times.
    right_counts: int
    clips: int

    @classmethod
    def of(cls, scores: Sequence[SpeakerScore]) -> "SpeakerRates":
        errors, seconds = np.sum([score.seconds for score in scores], axis=0)
        wrong, words = np.sum([score.words for score in scores], axis=0)
        return cls(
            round(100 * float(errors) / max(float(seconds), COLLAR), 2),
            round(100 * float(wrong / words), 2) if words else None,
            sum(found == wanted for found, wanted in (score.counts for score in scores)),
            len(scores),
        )

    def as_fields(self) -> dict[str, object]:
        return {
            "der": self.der,
            "wrong_speaker_words": self.wrong_words,
            "right_speaker_counts": self.right_counts,
        }


def read_rttm(path: Path, encoding: str | None = None) -> tuple[Turn, ...]:
    turns, recordings = [], set()
    for number, line in enumerate(read_text(path, encoding).splitlines(), 1):
        if (fields := line.split())[:1] != ["SPEAKER"]:
            continue
        try:
            start, seconds, speaker = float(fields[3]), float(fields[4]), fields[7]
            if not 0 <= start <= start + seconds < math.inf:
                raise ValueError
        except (IndexError, ValueError):
            raise OptionError(
                f"{path}, line {number}: a SPEAKER line needs its start and duration in "
                "seconds as fields 4 and 5, and a name as field 8"
            ) from None
        recordings.add(fields[1])
        turns.append(Turn(start, start + seconds, speaker))
    if len(recordings) > 1:
        raise OptionError(f"{path} describes several recordings; give each its own .rttm file")
    if not turns:
        raise OptionError(f"{path} has no SPEAKER lines, so it is no RTTM reference")
    return tuple(turns)


def within(turns: Sequence[Turn], start: float, end: float) -> tuple[Turn, ...]:
    cut = (Turn(max(turn.start, start), min(turn.end, end), turn.speaker) for turn in turns)
    return tuple(turn for turn in cut if turn.start <= turn.end)


def score_speakers(reference: Sequence[Turn], transcript: Transcript) -> SpeakerScore:
    """Labels are paired with the reference's in the way that gives the least error."""
    from scipy.optimize import linear_sum_assignment  # Scoring only the text needs no SciPy.

    wanted, found = Activity(reference), Activity(transcript.turns)
    edges = [edge for turn in reference for edge in (turn.start, turn.end)]
    collars = Activity([Turn(edge - COLLAR, edge + COLLAR, "") for edge in edges])
    # Between two of these times, nothing changes.
    times = np.unique(np.concatenate([wanted.edges, found.edges, collars.edges]))
    middles = (times[1:] + times[:-1]) / 2
    seconds = np.diff(times) * (collars.distances(middles)[:, 0] > 0)
    theirs, ours = (activity.distances(middles) == 0 for activity in (wanted, found))

    shared = (theirs * seconds[:, None]).T @ ours
    rows, columns = linear_sum_assignment(shared, maximize=True)
    errors = seconds @ np.maximum(theirs.sum(1), ours.sum(1)) - shared[rows, columns].sum()
    partners = {found.speakers[column]: row for row, column in zip(rows, columns, strict=True)}
    return SpeakerScore(
        (max(float(errors), 0.0), float(seconds @ theirs.sum(1))),
        _wrong_words(transcript, wanted, partners),
        (len(found.speakers), len(wanted.speakers)),
    )


def _wrong_words(
    transcript: Transcript, wanted: Activity, partners: dict[str, int]
) -> tuple[int, int]:
    """A word is right if its speaker talks at its middle or, in a pause, is the nearest to."""
    words = [(word, part.speaker) for part in transcript.segments for word in part.words]
    distances = wanted.distances(np.array([(word.start + word.end) / 2 for word, _ in words]))
    right = sum(
        speaker in partners and row[partners[speaker]] == row.min()
        for (_, speaker), row in zip(words, distances, strict=True)
    )
    return len(words) - int(right), len(words)
