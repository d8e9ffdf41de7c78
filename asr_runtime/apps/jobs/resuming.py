"""Stores what the models have answered for one input, so that the next run need not ask again."""

from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

from asr_runtime.apps.jobs.records import Record, read_record, record_path, write_record
from asr_runtime.apps.jobs.reruns import Outputs
from asr_runtime.apps.jobs.settings import lacking_in
from asr_runtime.errors import AsrError
from asr_runtime.options import Options
from asr_runtime.transcript import TURN_PAUSE, Transcript, merged_turns

SHORTEST_PAUSE = 0.25  # Seconds. Word times are less exact than this.


class Checkpoint:
    def __init__(self, outputs: Outputs, options: Options) -> None:
        self._outputs = outputs
        self._path = record_path(outputs.base).with_suffix(".resume")
        self._settings = outputs.settings.decoding | {"prefers_words": options.prefers_words}
        record = read_record(self._path) or Record()
        is_ours = outputs.has_this_audio(record)
        if not (is_ours and outputs.settings.would_repeat(record.settings, self._settings)):
            record = Record()
        outputs.lacking.update(lacking_in(record.settings))
        self.answers, self.seconds = record.answers, record.seconds
        self.head, self._text = _head(record), record.transcript

    def joined(self, tail: Transcript) -> Transcript:
        """With the `head` before it."""
        if not (head := self.head).segments:
            return tail
        return replace(
            head if head.duration > tail.duration - head.duration else tail,  # For its language.
            segments=(*head.segments, *tail.segments),
            source_digest=tail.source_digest,
            duration=max(head.duration, tail.duration),
            warnings=(*dict.fromkeys([*head.warnings, *tail.warnings]),),
            turns=merged_turns([*head.turns, *tail.turns], TURN_PAUSE),
        )

    def save(self) -> None:
        if answers := self.answers.copy():  # The workers go on adding to them.
            record = self._outputs.record(self._settings)
            record = replace(record, seconds=self.seconds, answers=answers, transcript=self._text)
            write_record(self._path, record, like=next(iter(self._outputs.paths.values())))

    def clear(self) -> None:
        write_record(self._path, None)


def _head(record: Record) -> Transcript:
    """Version 1 kept text in place of answers. It stands up to its last pause, which ends it."""
    with suppress(AsrError):
        settled = Transcript.from_json(record.transcript)
        ends = [*accumulate((segment.end for segment in settled.segments), max)]
        for at in range(len(ends) - 1, 0, -1):
            if (pause := settled.segments[at].start - ends[at - 1]) >= SHORTEST_PAUSE:
                time = ends[at - 1] + pause / 2
                turns = [replace(t, end=min(t.end, time)) for t in settled.turns if t.start < time]
                return replace(
                    settled, segments=settled.segments[:at], turns=(*turns,), duration=time
                )
    return Transcript()
