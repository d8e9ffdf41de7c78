"""Makes the transcript of a script from what was heard."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np

from asr_runtime.audio.speech.spans import UTTERANCE_PAUSE
from asr_runtime.pipeline.aligning.checks import check_belongs, differences
from asr_runtime.pipeline.aligning.gaps import Placed
from asr_runtime.pipeline.aligning.hearing import HeardWord
from asr_runtime.pipeline.aligning.labels import with_speakers
from asr_runtime.pipeline.aligning.notes import with_notes
from asr_runtime.pipeline.aligning.placing import place
from asr_runtime.pipeline.aligning.script import Script, sentence_starts
from asr_runtime.pipeline.assembly.segments import SEGMENT_PAUSE
from asr_runtime.pipeline.decoding.result import PROBABILITY_DIGITS
from asr_runtime.text.scripts import is_note
from asr_runtime.transcript import Segment, Transcript, Word, turns_of
from asr_runtime.transcript.words import shared_out


def aligned(script: Script, heard: Sequence[HeardWord], recording: Transcript) -> Transcript:
    """`recording` gives the duration, the language and the warnings."""
    lines = script.segments
    if not script.is_timed:
        script = replace(script, segments=tuple(each for each in lines if not is_note(each.text)))
    placement, duration = place(script, heard, recording), recording.duration
    if (labelled := with_speakers(script, placement.words)) is not script:
        script, placement = labelled, place(labelled, heard, recording)
    check_belongs(placement, heard)
    pairs = zip(script.segments, placement.words, strict=True)
    if script.is_timed:
        timed = _with_lost_ones_moved(script.segments, placement.words, duration)
    else:
        timed = with_notes(
            lines, [[*_sentences(line, own, duration)] for line, own in pairs], duration
        )
    following = [*(segment.start for segment in timed[1:]), np.inf]
    segments = [
        replace(
            segment,
            language=segment.language or recording.language,
            ends_utterance=bool(start - segment.end >= UTTERANCE_PAUSE),
        )
        for segment, start in zip(timed, following, strict=True)
    ]
    warnings = (*script.warnings, *recording.warnings, *differences(placement))
    return replace(recording, segments=tuple(segments), turns=turns_of(segments), warnings=warnings)


def _sentences(line: Segment, placed: Sequence[Placed], duration: float) -> Iterator[Segment]:
    """Divided as a transcription is, at its sentences and pauses."""
    words = [each.word for each in placed]
    pauses = (
        at for at, (a, b) in enumerate(pairwise(words), 1) if b.start - a.end >= SEGMENT_PAUSE
    )
    cuts = {0, *sentence_starts([word.text for word in words]), *pauses, len(words)}
    for first, last in pairwise(sorted(cuts)):
        text = "".join(word.text for word in words[first:last]).strip()
        yield _timed(replace(line, text=text), words[first:last], duration)
        if line.starts_paragraph:
            line = replace(line, starts_paragraph=False)


def _with_lost_ones_moved(
    given: Sequence[Segment], placed: Sequence[Sequence[Placed]], duration: float
) -> list[Segment]:
    """One that was not heard, such as "[music]", keeps its place relative to its neighbours."""
    found = [at for at, own in enumerate(placed) if any(_is_found(each) for each in own)]
    timed = {at: _timed(given[at], [each.word for each in placed[at]], duration) for at in found}
    for at in sorted({*range(len(given))} - {*found}):
        old, words = given[at], [each.word for each in placed[at]]
        place = bisect_left(found, at)
        earliest, latest, shifts = 0.0, duration, []
        for other in found[max(place - 1, 0) : place + 1]:
            was, now = given[other], timed[other]
            shifts.append((was.start, now.start - was.start))
            if other < at:
                earliest = now.end if was.end <= old.start else now.start
            elif old.end <= was.start:
                latest = now.start
        starts, moves = zip(*shifts or [(0.0, 0.0)], strict=True)
        start = old.start + float(np.interp(old.start, starts, moves))
        start, end = (max(min(t, latest), earliest) for t in (start, start + old.end - old.start))
        spread = shared_out([word.text for word in words], start, end)
        words = [replace(w, start=s.start, end=s.end) for w, s in zip(words, spread, strict=True)]
        empty = replace(old, start=round(start, 3), end=round(end, 3), words=())
        timed[at] = _timed(old, words, duration) if words else empty
    return [timed[at] for at in range(len(given))]


def _is_found(placed: Placed) -> bool:
    return placed.is_heard and not placed.word.doubtful


def _timed(segment: Segment, words: Sequence[Word], duration: float) -> Segment:
    """Its words are put in order, to the millisecond, and within the recording."""
    times = np.maximum.accumulate(np.ravel([(word.start, word.end) for word in words]))
    times = np.floor(np.clip(times, 0, duration) * 1000 + 1e-6) / 1000
    own = [
        replace(w, start=a, end=b, probability=round(w.probability, PROBABILITY_DIGITS))
        for w, (a, b) in zip(words, times.reshape(-1, 2).tolist(), strict=True)
    ]
    own[0] = replace(own[0], text=own[0].text.lstrip())
    return replace(
        segment,
        start=own[0].start,
        end=own[-1].end,
        words=tuple(own),
        confidence=round(fmean(word.probability for word in own), PROBABILITY_DIGITS),
        doubtful=2 * sum(word.doubtful for word in own) > len(own),
    )
