"""Who spoke when, in real conversations and in generated ones."""

from collections.abc import Sequence

import numpy as np

from asr_runtime import Recognizer, Segment, Transcript, Turn
from asr_runtime.apps.evaluation.speakers import (
    SpeakerRates,
    SpeakerScore,
    read_rttm,
    score_speakers,
)
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.support.tensors import Floats
from asr_runtime.transcript import turns_of
from benchmarks.data import corpus
from benchmarks.data.conversations import conversation
from benchmarks.tables import Rows

HELD_OUT = range(3000, 3030)  # Seeds on which nothing was chosen.
MINUTES = 2
LEAST_SECONDS = 2.0  # Of speech, for a person to be counted.
OPTIONS = {"language": "en", "word_timestamps": True, "diarize": True}


def measure() -> Rows:
    yield "", "DER", "Words with the wrong speaker, %", "Counted right"
    with Recognizer(speaker_model=corpus.SPEAKER_MODEL) as recognizer:
        calls, meetings = _recordings("call"), _recordings("ami")
        generated = (conversation(seed, minutes=MINUTES)[:2] for seed in HELD_OUT)
        for name, own in (("Calls", calls), ("Meetings", meetings), ("Generated", generated)):
            scores = [
                _score(turns, recognizer.transcribe(audio, **OPTIONS)) for audio, turns in own
            ]
            yield name, *_cells(scores)
        live = [_score(turns, _live(recognizer, audio)) for audio, turns in calls + meetings]
        # Finals have no true turns, and so no DER.
        yield "Calls and meetings, live", "", *_cells(live)[1:]


def _recordings(kind: str) -> list[tuple[Floats, tuple[Turn, ...]]]:
    """Mixed down, or else a call's channels would give its speakers away."""
    paths = sorted((corpus.speech_folder() / "conversations").glob(f"{kind}-*.flac"))
    return [(corpus.read(path), read_rttm(path.with_suffix(".rttm"))) for path in paths]


def _live(recognizer: Recognizer, samples: Floats) -> Transcript:
    with recognizer.stream(partials=False, **OPTIONS) as stream:
        events = stream.feed(samples) + stream.finish()
    finals = tuple(event for event in events if isinstance(event, Segment) and event.text)
    return Transcript(segments=finals, turns=turns_of(finals))


def _score(reference: Sequence[Turn], result: Transcript) -> SpeakerScore:
    counts = _people(result.turns), _people(reference)
    return score_speakers(reference, result)._replace(counts=counts)


def _people(turns: Sequence[Turn]) -> int:
    seconds = Activity(turns).seconds_within(np.zeros(1), np.full(1, np.inf))
    return int((seconds >= LEAST_SECONDS).sum())


def _cells(scores: Sequence[SpeakerScore]) -> tuple[str, ...]:
    rates = SpeakerRates.of(scores)
    return f"{rates.der:.1f}", f"{rates.wrong_words:.1f}", f"{rates.right_counts}/{rates.clips}"
