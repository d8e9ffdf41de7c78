"""Takes a sample of each named person from a transcript and its recording."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from asr_runtime.apps.jobs.sources import recording_of
from asr_runtime.errors import AsrError, OptionError
from asr_runtime.options.speakers import LONGEST_SAMPLE, VoiceSample
from asr_runtime.text.files import read_text
from asr_runtime.transcript import Transcript, Turn, turns_of
from asr_runtime.transcript.speakers import speaker_label

LONGEST_EXCERPT = 6.0  # Seconds. With several turns in a sample, one wrong name does no harm.
MOST_EXCERPTS = 20
LETTERS = 26


def named_voices(path: Path, encoding: str | None) -> dict[str, VoiceSample]:
    text = read_text(path, encoding)
    try:
        transcript = Transcript.from_json(text)
    except AsrError as error:
        raise OptionError(f"{path}: {error}") from error
    # Its segments are what a reader has checked, and its turns also have the overlaps.
    spoken = turns_of(transcript.segments)
    speakers = dict.fromkeys(turn.speaker for turn in spoken)
    labels = {*map(speaker_label, range(max(len(speakers), LETTERS)))}
    if not (names := [name for name in speakers if name not in labels]):
        raise OptionError(
            f"{path} names nobody; transcribe with --diarize, and then name its speakers with "
            "`asr-runtime convert --rename A=NAME`"
        )
    audio = str(recording_of(transcript, path))
    return {
        name: VoiceSample(audio, _excerpts(_alone(name, spoken, transcript.turns)), is_needed=False)
        for name in names
    }


def _alone(name: str, own: Sequence[Turn], heard: Sequence[Turn]) -> Iterator[tuple[float, float]]:
    others = sorted((turn.start, turn.end) for turn in (*own, *heard) if turn.speaker != name)
    for turn in (turn for turn in own if turn.speaker == name):
        start = turn.start
        for first, last in ((a, b) for a, b in others if a < turn.end and b > turn.start):
            if first > start:
                yield start, first
            start = max(start, last)
        if turn.end > start:
            yield start, turn.end


def _excerpts(spans: Iterable[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    """The longest, each turn's first excerpt before any turn's second."""
    parts = [
        (at, start + at * LONGEST_EXCERPT, min(start + (at + 1) * LONGEST_EXCERPT, end))
        for start, end in spans
        for at in range(min(int((end - start) / LONGEST_EXCERPT) + 1, MOST_EXCERPTS))
    ]
    parts.sort(key=lambda part: (round(part[1] - part[2]), part[0]))
    chosen, seconds = [], 0.0
    for _, start, end in parts[:MOST_EXCERPTS]:
        if seconds < LONGEST_SAMPLE and end > start:
            chosen.append((start, end))
            seconds += end - start
    return tuple(sorted(chosen))
