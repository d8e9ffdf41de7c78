"""Takes up a long recording in a pause near where an earlier run stopped."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

from rapidfuzz import fuzz

from asr_runtime.apps.jobs.recordings import UNKNOWN
from asr_runtime.apps.jobs.records import read_record, record_path, write_record
from asr_runtime.apps.jobs.reruns import Outputs
from asr_runtime.apps.jobs.settings import lacking_in
from asr_runtime.errors import AsrError
from asr_runtime.options import Options
from asr_runtime.pipeline.assembly.languages import LanguageTally
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.transcript import TURN_PAUSE, Segment, Transcript, merged_turns

# The shortest pauses to cut in, in seconds. Word times are less exact than these.
AFTER_SENTENCE, IN_SENTENCE = 0.25, 0.8
# How near a segment that is heard again must come to its first hearing: in seconds, and of 100.
MOST_DRIFT, LEAST_LIKENESS = 0.5, 80


@dataclass(frozen=True)
class Seam:
    head: Transcript  # All that comes before it. Its duration is where the rest starts.
    overlap: tuple[Segment, ...]  # What the earlier run heard after it.

    def fits(self, first: Segment) -> bool:
        """Not where a seek lands elsewhere, as it can after damage or a clock that was reset."""
        return any(
            abs(known.start - first.start) <= MOST_DRIFT
            and known.speaker == first.speaker
            and fuzz.partial_ratio(known.text.lower(), first.text.lower()) >= LEAST_LIKENESS
            for known in self.overlap
        )

    def joined(self, tail: Transcript) -> Transcript:
        languages = LanguageTally(None)
        for part in (self.head, tail):
            for segment in part.segments:
                is_main = segment.language == part.language
                probability = (part.language_probability or 0.0) * is_main
                languages.add(segment.language, segment.end - segment.start, probability)
        language, likelihood = languages.winner
        return replace(
            tail,
            segments=(*self.head.segments, *tail.segments),
            language=language or tail.language,
            language_probability=likelihood if language else tail.language_probability,
            duration=max(self.head.duration, tail.duration),
            warnings=tuple(dict.fromkeys([*self.head.warnings, *tail.warnings])),
            turns=merged_turns([*self.head.turns, *tail.turns], TURN_PAUSE),
        )


def last_seam(settled: Transcript) -> Seam | None:
    """In the last pause that every speaker keeps, and that has known speech after it."""
    segments = settled.segments
    ends = list(accumulate((segment.end for segment in segments), max))
    for at in range(len(segments) - 1, 0, -1):
        pause = segments[at].start - ends[at - 1]
        if pause >= (AFTER_SENTENCE if ends_sentence(segments[at - 1].text) else IN_SENTENCE):
            time = round(ends[at - 1] + pause / 2, 3)
            turns = (replace(t, end=min(t.end, time)) for t in settled.turns if t.start < time)
            head = replace(settled, segments=segments[:at], turns=tuple(turns), duration=time)
            return Seam(head, segments[at:])
    return None


class Progress:
    """The segments of one input that nothing can change, stored for the next run."""

    def __init__(self, outputs: Outputs, options: Options) -> None:
        self._outputs = outputs
        self._first_output = next(iter(outputs.paths.values()))
        self._path = record_path(outputs.base).with_suffix(".resume")
        self._settings = outputs.settings.decoding | {"prefers_words": options.prefers_words}
        # Voices are told apart over the whole recording, so that must be heard in one go.
        self._is_possible = outputs.recording.is_file and not options.diarizes
        self._seconds = 0.0

    def load(self) -> Seam | None:
        record = read_record(self._path) if self._is_possible else None
        if not (record and self._outputs.has_this_audio(record)):
            return None
        if self._outputs.settings.would_repeat(record.settings, self._settings):
            with suppress(AsrError):
                settled, self._seconds = Transcript.from_json(record.transcript), record.seconds
                self._outputs.lacking.update(lacking_in(record.settings))
                return last_seam(settled)
        return None

    @property
    def is_kept(self) -> bool:
        return self._is_possible and self._outputs.recording.digest != UNKNOWN

    def save(self, settled: Transcript) -> None:
        if self.is_kept and settled.segments and settled.segments[-1].end > self._seconds:
            self._seconds = float(settled.segments[-1].end)
            record = self._outputs.record(self._settings)
            record = replace(record, seconds=self._seconds, transcript=settled.to("json"))
            write_record(self._path, record, like=self._first_output)

    def clear(self) -> None:
        self._seconds = 0.0
        write_record(self._path, None)
