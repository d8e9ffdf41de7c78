"""Makes a transcript's subtitle cues: `units.py`, then `division.py`, and then `timing.py`."""

import math
from typing import NamedTuple

from asr_runtime.text.scripts import width
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.division import Division, Line
from asr_runtime.transcript.writers.limits import TOO_BRIEF, TOO_QUICK, Limits
from asr_runtime.transcript.writers.overlaps import in_turn
from asr_runtime.transcript.writers.timing import Speech, cue_times
from asr_runtime.transcript.writers.units import is_unspoken, make_units


class Cue(NamedTuple):
    start: int  # Milliseconds.
    end: int
    lines: list[Line]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


def make_cues(transcript: Transcript, limits: Limits, *, shows_names: bool = True) -> list[Cue]:
    """No two are shown at once."""
    units = in_turn(make_units(transcript, limits.max_line_length))
    # Nothing is shown past the end of the audio, where that is known.
    is_known = units and transcript.duration >= max(unit.end for unit in units)
    is_known = is_known and not is_unspoken(transcript.segments[-1])  # A credit must be read.
    last_moment = transcript.duration if is_known else math.inf
    divided = [*Division(units, limits, last_moment, shows_names=shows_names).cues()]
    speech = [
        Speech(own[0].start, own[-1].end, width(Cue(0, 0, lines).text), own[-1].is_sound)
        for own, lines in divided
    ]
    times = cue_times(speech, limits, last_moment)
    return [Cue(*own, lines) for own, (_, lines) in zip(times, divided, strict=True)]


def haste_warning(cues: list[Cue], limits: Limits) -> str | None:
    shown = [(width(cue.text), (cue.end - cue.start) / 1000) for cue in cues]
    quick = sum(limits.is_too_quick(*each) for each in shown)
    brief = sum(limits.is_too_brief(seconds) for _, seconds in shown)
    counts = {
        f"over {TOO_QUICK * limits.reading_speed:.3g} characters a second": quick,
        f"under {TOO_BRIEF * limits.min_duration:.2g} s": brief,
    }
    problems = " and ".join(f"{count} {what}" for what, count in counts.items() if count)
    return f"of {len(cues)} subtitles, the speech leaves {problems}" if problems else None
