"""Reads test sets: a manifest (TSV, CSV or JSON lines), or audio with .txt files beside it."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from asr_runtime.audio.folders import MEDIA_SUFFIXES, recordings_in
from asr_runtime.errors import OptionError
from asr_runtime.text.files import read_text
from asr_runtime.text.languages import language_tag

# The names that columns go by, the most specific first, without case, spaces or underscores.
COLUMNS = {
    "audio": "audiofilepath audiopath audiofile filename filepath file path audio wavfilename wav",
    "text": "text reference transcript transcription sentence normalizedtext",
    "language": "language lang locale",
}
DELIMITERS = "\t,;|"
MANIFEST_NAMES = (
    "manifest.tsv",
    "manifest.csv",
    "manifest.jsonl",
    "metadata.csv",
    "metadata.jsonl",
)
MOST_TITLE_LINES = 20
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


class Clip(NamedTuple):
    path: Path
    reference: str
    language: str | None = None

    @property
    def rttm(self) -> Path | None:
        """Who spoke when, where a file beside the audio says."""
        return _beside(self.path, ".rttm")


class ClipSet(NamedTuple):
    clips: list[Clip]
    without_text: list[Path]


def load_clips(path: Path) -> ClipSet:
    if not path.is_dir():
        found = ClipSet(list(_from_manifest(path)), [])
    elif manifest := next((path / n for n in MANIFEST_NAMES if (path / n).is_file()), None):
        found = ClipSet(list(_from_manifest(manifest)), [])
    else:
        found = _from_folder(path)
    if not any(clip.reference or clip.rttm for clip in found.clips):
        raise OptionError(
            f"{path} has no clips with text; it needs audio files, each with its text"
        )
    return found


def _from_folder(folder: Path) -> ClipSet:
    found = ClipSet([], [])
    for audio in recordings_in(folder):
        if text := _beside(audio, ".txt"):
            found.clips.append(Clip(audio, _tidy(read_text(text))))
        elif _beside(audio, ".rttm"):
            found.clips.append(Clip(audio, ""))
        else:
            found.without_text.append(audio)
    return found


def _beside(audio: Path, suffix: str) -> Path | None:
    names = (base + end for base in (audio.name, audio.stem) for end in (suffix, suffix.upper()))
    return next((path for path in map(audio.with_name, names) if os.path.isfile(path)), None)


def _from_manifest(manifest: Path) -> Iterator[Clip]:
    text = read_text(manifest)
    is_json = text.lstrip().startswith(("{", "["))
    for line, row in _json_rows(text, manifest) if is_json else _table_rows(text, manifest):
        where = f"{manifest}, line {line}"
        audio, reference, language = (_cell(row, column) for column in COLUMNS)
        if not audio or reference is None:
            raise OptionError(f"{where}: a row needs an audio file and its text")
        try:
            code = language_tag(language) if language else None
        except OptionError as error:
            raise OptionError(f"{where}: {error}") from error
        yield Clip(_locate(audio, manifest.parent, where), _tidy(reference), code)


def _json_rows(text: str, manifest: Path) -> Iterator[tuple[int, Mapping[str, object]]]:
    """One object a line, or a list of them, however they are indented."""
    between = re.compile(r"[\s,\[\]]*")
    position, line = 0, 1
    while (gap := between.match(text, position)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            row, position = json.JSONDecoder().raw_decode(text, gap.end())
        except ValueError as error:
            raise OptionError(f"{manifest}, line {line}: this is not valid JSON") from error
        yield line, row if isinstance(row, dict) else {}
        line += text.count("\n", gap.end(), position)


def _table_rows(text: str, manifest: Path) -> Iterator[tuple[int, Mapping[str, object]]]:
    """The header decides the delimiter. csv.Sniffer drops quotes from TSV, and fails on `sep=;`."""
    lines = text.split("\n")
    skipped, delimiter, header = _find_header(lines, manifest)
    body = lines[skipped:]
    # Spreadsheets quote whole cells. In data sets' TSV files, a quote is just part of the text.
    is_quoted = delimiter != "\t" or _is_quoted_tsv("\n".join(body))
    reader = csv.reader(
        io.StringIO("\n".join(body)),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
    )
    try:
        for cells in reader:
            line = skipped + reader.line_num
            if not "".join(cells).strip() or cells == header or cells[0].startswith("# "):
                continue
            if any(_holds_rows(cell, delimiter) for cell in cells):
                raise OptionError(f"{manifest}, line {line}: a quote above here is never closed")
            if "".join(cells[len(header) :]).strip():
                raise OptionError(
                    f"{manifest}, line {line}: there are more cells than columns; "
                    f"put quotes around text that contains {delimiter!r}"
                )
            yield line, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise OptionError(f"{manifest}, line {skipped + reader.line_num}: {error}") from error


def _holds_rows(cell: str, delimiter: str) -> bool:
    parts = (part for line in cell.split("\n")[1:] for part in line.split(delimiter))
    return any(part.strip().lower().endswith((*MEDIA_SUFFIXES,)) for part in parts)


def _is_quoted_tsv(body: str) -> bool:
    openings = (match.end() for match in re.finditer(r'(?:^|[\t\n])(?=")', body))
    cells = (QUOTED_CELL.match(body, start) for start in openings)
    return all(cell and body[cell.end() : cell.end() + 1] in "\t\n" for cell in cells)


def _find_header(lines: list[str], manifest: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:MOST_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            header = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            if _column(header, "audio") and _column(header, "text"):
                return number, delimiter, header
    raise OptionError(
        f"{manifest} needs a header row that names a 'file' (or 'audio', 'path') column "
        "and a 'text' (or 'reference', 'transcript', 'sentence') column"
    )


def _column(names: Iterable[str], column: str) -> str | None:
    plain = {re.sub(r"[\W_]", "", name).lower(): name for name in names}
    return next((plain[name] for name in COLUMNS[column].split() if name in plain), None)


def _cell(row: Mapping[str, object], column: str) -> str | None:
    value = row.get(_column(row, column) or "\0")
    if isinstance(value, dict):  # Hugging Face data sets nest the audio's path.
        value = value.get("path")
    return None if value is None else str(value).strip()


def _locate(audio: str, folder: Path, where: str) -> Path:
    """Beside the manifest, in Common Voice's `clips` folder, or from the working folder."""
    spellings = [audio, audio.replace("\\", "/")]
    spellings += [unicodedata.normalize(form, spellings[-1]) for form in ("NFC", "NFD")]
    for base in (folder, folder / "clips", Path()):
        for spelling in spellings:
            if os.path.isfile(path := base / os.path.expanduser(spelling)):
                return path
    raise OptionError(f"{where}: there is no file '{audio}' in {folder}")


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
