"""Makes a stored transcript agree with itself again after someone has edited it.

The JSON says most things more than once: text at the top, in segments and in words, times in
segments and words, and speakers in segments and turns. The copy that was edited decides. Where
that cannot be told, the segment's own field does, and a warning names the conflict.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.edits.fingerprints import read_fingerprints
from asr_runtime.transcript.edits.regrouping import with_moved_words
from asr_runtime.transcript.edits.speakers import with_edited_speakers
from asr_runtime.transcript.edits.text import with_edited_text
from asr_runtime.transcript.edits.times import with_edited_times
from asr_runtime.transcript.edits.timing import with_room_for_added_words

CONFLICT = "conflicting edits: "  # How each such warning begins.
MOST_CONFLICTS_SHOWN = 20


def reconciled(stored: Transcript, fields: Mapping[str, Any]) -> Transcript:
    """`fields` is the JSON that it was built from."""
    whole, prints = read_fingerprints(fields)
    conflicts: list[str] = []
    pairs = with_moved_words([*zip(stored.segments, prints, strict=True)])
    prints = [own for _, own in pairs]
    timed = [with_edited_times(segment, own, conflicts.append) for segment, own in pairs]
    segments = with_edited_text(timed, prints, fields.get("text"), whole, conflicts.append)
    segments = with_room_for_added_words(segments, prints, stored.duration)
    segments, turns = with_edited_speakers(segments, prints, stored.turns, whole, conflicts.append)
    if more := conflicts[MOST_CONFLICTS_SHOWN:]:
        conflicts[MOST_CONFLICTS_SHOWN:] = [f"there are {len(more)} more"]
    warnings = (*stored.warnings, *(CONFLICT + conflict for conflict in conflicts))
    return replace(stored, segments=tuple(segments), turns=turns, warnings=warnings)
