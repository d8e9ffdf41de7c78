"""Decides which of an input's outputs are due, and writes them without losing what is there."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from itertools import chain, count, filterfalse, islice, takewhile
from pathlib import Path

from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.apps.jobs.recordings import UNKNOWN, Recording, file_digest, last_touched
from asr_runtime.apps.jobs.records import Record, read_record, record_path, write_record
from asr_runtime.apps.jobs.settings import Described, Settings, lacking_in, with_lacking
from asr_runtime.errors import AsrError
from asr_runtime.support.atomic import HeldOpen, NameTaken, failure, rename, write_whole
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import can_write, file_content

PARTIAL_SUFFIX = ".partial"


class State(Enum):
    """Of the file under a name that an output could take."""

    MISSING = auto()
    CURRENT = auto()  # From this audio and these settings, edited or not.
    OUTDATED = auto()  # From this audio or its beginning, and unedited. It is replaced.
    EARLIER = auto()  # From other audio. It moves to NAME.earlier-1.txt.
    KEPT = auto()  # Edited, or not ours. It stays, and the output becomes NAME.new.txt.


class Outputs:
    """Those of one input. Wherever a run is killed, no record vouches for the wrong file."""

    def __init__(
        self, folder: OutputFolder, stem: Path, recording: Recording, settings: Settings
    ) -> None:
        self.recording, self.settings = recording, settings
        self.paths = folder.paths(stem)
        self.base = folder.folder / (folder.file_name or stem)  # What all its formats share.
        self.written: list[Path] = []
        self.notes: list[str] = []  # For the user.
        self.lacking: set[str] = set()  # The models that this run's text had to do without.
        self._folder = folder
        # Where there can be no rerun, no record is left lying about.
        self._keeps_records = not folder.file_name and settings != Settings()

    def is_due(self) -> bool:
        """Where nothing is, the records and the partial files are brought up to date."""
        if self._folder.overwrite or self._folder.file_name:
            return True
        if [name for name, path in self.paths.items() if not self._is_current(name, path)]:
            return True
        for path in self.paths.values():
            self._clear_partials(path)
        return False

    def write(self, transcript: Transcript, *, finished: bool) -> None:
        """An output that another program holds open is written beside it, and is then an error."""
        held: list[HeldOpen] = []
        for name, path in self.paths.items():
            if not can_write(transcript, name):
                continue
            named = replace(transcript, source=self.recording.name_from(path.parent))
            data = file_content(named, name, self._folder.limits, self.recording.path)
            settings = self.settings.for_format(name)
            record = replace(self.record(settings), output=hashlib.sha256(data).hexdigest())
            if finished:
                try:
                    self._write_finished(path, data, record, settings)
                except HeldOpen as error:
                    held.append(error)
                    free = next(filterfalse(os.path.lexists, _places(path)))
                    self._put(
                        free, path, State.MISSING, data, record if self._keeps_records else None
                    )
                self._clear_partials(path)
            elif self._folder.overwrite or self._find(path, settings)[1] is not State.CURRENT:
                seconds = max((float(each.end) for each in transcript.segments), default=0.0)
                self._write_partial(path, data, replace(record, seconds=seconds))
        if held:
            raise held[0]

    @property
    def is_displaced(self) -> bool:
        """Whether the file that the user named had to be written under another name."""
        return bool(self._folder.file_name and self.written and self.base not in self.written)

    def record(self, settings: Described) -> Record:
        digest, stamp = self.recording.digest, self.recording.stamp
        settings = with_lacking(settings, self.lacking)
        return Record(recording=digest, stamp=stamp, part=self.settings.part, settings=settings)

    def has_this_audio(self, record: Record) -> bool:
        is_same = self.recording.matches(record.recording, record.stamp)
        return is_same and record.part == self.settings.part

    def _is_current(self, format: str, path: Path) -> bool:
        settings = self.settings.for_format(format)
        if self._is_inherited(path):
            write_record(record_path(path), self.record(settings))
            self.notes.append(
                f"kept {path}, which has no record but is newer than its recording; "
                "delete it to have it made again"
            )
            return True
        place, state = self._find(path, settings)
        record = read_record(record_path(place)) if state is State.CURRENT else None
        if record and record.stamp != self.recording.stamp:
            write_record(record_path(place), replace(record, stamp=self.recording.stamp))
        if record and (lacking := lacking_in(record.settings)):
            self.notes.append(f"kept {place}, since {' and '.join(lacking)} still cannot be had")
        return state is State.CURRENT

    def _is_inherited(self, path: Path) -> bool:
        """Whether it has no record, as an older release's has not, and the dates speak for it."""
        if os.path.exists(record_path(path)) or os.path.exists(_tagged(path, "new")):
            return False
        if not (self.recording.is_file and os.path.isfile(path)):
            return False
        status, recording = path.stat(), self.recording
        is_older = recording.modified <= status.st_mtime_ns
        return is_older and recording.touched <= last_touched(status)

    def _state(self, place: Path, usual: Path, settings: Described | None) -> State:
        if not os.path.exists(place):
            return State.MISSING
        is_chosen = place.name == self._folder.file_name  # It was free when the run began.
        if is_chosen or not os.path.isfile(place):
            return State.KEPT
        record = read_record(record_path(place))
        if place != usual and not (record and record.is_beside):  # It may be a.new.wav's.
            return State.KEPT
        if not record:
            is_older = place.stat().st_mtime_ns < self.recording.modified
            return State.EARLIER if is_older else State.KEPT
        if not self.has_this_audio(record):
            has_grown = self.recording.continues(record.recording, record.stamp)
            if not (has_grown and record.part == self.settings.part):
                return State.EARLIER
        elif settings is not None and self.settings.would_repeat(record.settings, settings):
            return State.CURRENT
        return State.OUTDATED if UNKNOWN != record.output == file_digest(place) else State.KEPT

    def _find(
        self, usual: Path, settings: Described | None, will_do: Callable[[Path], bool] | None = None
    ) -> tuple[Path, State]:
        """The first name that is not held by a file that must stay."""
        return next(
            (place, state)
            for place in _places(usual)
            if (state := self._state(place, usual, settings)) is not State.KEPT
            or (will_do and will_do(place))
        )

    def _write_finished(
        self, usual: Path, data: bytes, record: Record, settings: Described
    ) -> None:
        def has_this_text(place: Path) -> bool:
            """Or had, before it was edited. Another recording keeps a transcript of its own."""
            old = read_record(record_path(place))
            if not old or old.recording == UNKNOWN:
                return file_digest(place) == record.output
            is_ours = self.has_this_audio(old) and old.is_beside == (place != usual)
            return is_ours and record.output in (old.output, file_digest(place))

        keeps = self._keeps_records or os.path.exists(record_path(usual))
        if self._folder.overwrite:
            self._put(usual, usual, State.OUTDATED, data, record if keeps else None)
            return
        place, state = self._find(usual, settings, has_this_text)
        if state is State.CURRENT:
            return
        if state is not State.MISSING and has_this_text(place):
            kept = replace(record, is_beside=place != usual) if keeps else None
            write_record(record_path(place), kept)
            return
        self._put(place, usual, state, data, record if keeps else None)

    def _write_partial(self, finished: Path, data: bytes, record: Record) -> None:
        place, state = self._find(usual := _partial(finished), None)
        old = read_record(record_path(place))
        if not (state is State.OUTDATED and old and old.seconds > record.seconds):
            self._put(place, usual, state, data, record)

    def _put(
        self, place: Path, usual: Path, state: State, data: bytes, record: Record | None
    ) -> None:
        memo, record = record_path(place), record and replace(record, is_beside=place != usual)
        like = usual.with_name(usual.name.removesuffix(PARTIAL_SUFFIX))  # It may be private.
        if state is State.EARLIER:
            aside = self._set_aside(place, usual)
            like = aside if place == like else like
            self._set_earlier_aside(usual)
        replaces = state is State.OUTDATED
        old = read_record(memo) if replaces else None
        # While the old file is there, the record must not say that it is the new one.
        write_record(memo, record and Record(is_beside=record.is_beside) if replaces else record)
        try:
            write_whole(place, data, replaces=replaces, like=like)
        except NameTaken:
            write_record(memo, None)
            place, state = self._find(usual, None)
            self._put(place, usual, state, data, record)
            return
        except AsrError:
            write_record(memo, old)
            raise
        if replaces:
            write_record(memo, record)
        self.written.append(place)
        if place != usual:
            self.notes.append(f"kept {usual}, which may hold your own work, and wrote {place}")

    def _clear_partials(self, finished: Path) -> None:
        for place in _present(usual := _partial(finished)):
            if self._state(place, usual, None) is State.OUTDATED:
                with suppress(OSError):
                    place.unlink()
                    write_record(record_path(place), None)
        self._set_earlier_aside(usual)

    def _set_earlier_aside(self, usual: Path) -> None:
        for place in _present(usual):
            if self._state(place, usual, None) is State.EARLIER:
                self._set_aside(place, usual)

    def _set_aside(self, place: Path, usual: Path) -> Path:
        record = read_record(record_path(place)) or Record()

        def is_free(aside: Path) -> bool:
            """Or holds the same, as it does where two recordings take turns under one name."""
            if not os.path.lexists(aside):
                return True
            other = read_record(record_path(aside))
            is_same = other is not None and other.recording == record.recording != UNKNOWN
            return is_same and file_digest(aside) == file_digest(place) != UNKNOWN

        aside = next(filter(is_free, (_tagged(usual, f"earlier-{n}") for n in count(1))))
        write_record(record_path(aside), replace(record, is_beside=False))
        try:
            rename(place, aside)
        except OSError as error:
            raise failure(f"move {place} to {aside}", error) from error
        self.notes.append(f"moved {place}, which was made from other audio, to {aside}")
        return aside


def _places(usual: Path) -> Iterator[Path]:
    tags = chain(["new"], (f"new-{number}" for number in count(2)))
    return chain([usual], (_tagged(usual, tag) for tag in tags))


def _present(usual: Path) -> list[Path]:
    return [usual, *takewhile(os.path.exists, islice(_places(usual), 1, None))]


def _partial(path: Path) -> Path:
    return path.with_name(path.name + PARTIAL_SUFFIX)


def _tagged(path: Path, tag: str) -> Path:
    """The tag goes before the format's suffix, so that the file still opens."""
    whole = Path(path.name.removesuffix(PARTIAL_SUFFIX))
    return path.with_name(f"{whole.stem}.{tag}{path.name[len(whole.stem) :]}")
