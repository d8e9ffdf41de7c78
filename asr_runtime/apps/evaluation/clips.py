"""Reads test sets: manifests (TSV, CSV or JSON lines), or audio with its text beside it."""

import csv
import io
import json
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from asr_runtime.audio.reading.folders import MEDIA_SUFFIXES, recordings_in
from asr_runtime.errors import OptionError
from asr_runtime.options import Options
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
CHAPTER_SUFFIX = ".trans.txt"  # LibriSpeech's: each line has a clip's name and its text.
MOST_TITLE_LINES = 20
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


class Clip(NamedTuple):
    path: Path
    reference: str
    language: str | None = None
    start: float = 0.0  # The part of the file that the text is for, in seconds.
    end: float = math.inf

    @property
    def name(self) -> str:
        return f"{self.path} from {self.start:g} s" if self.start else str(self.path)

    @property
    def rttm(self) -> Path | None:
        """Who spoke when, where a file beside the audio says."""
        return _beside(self.path, ".rttm")


class ClipSet(NamedTuple):
    clips: list[Clip]
    without_text: list[Path]


def load_clips(path: Path, encoding: str | None = None) -> ClipSet:
    if path.name.endswith(CHAPTER_SUFFIX) and path.is_file():
        found = _from_folder(path.parent, encoding)
    elif manifest := _manifest_in(path) if path.is_dir() else path:
        found = ClipSet(list(_from_manifest(manifest, encoding)), [])
    else:
        found = _from_folder(path, encoding)
    if not any(clip.reference or clip.rttm for clip in found.clips):
        raise OptionError(
            f"{path} has no clips with text; it needs audio files, each with its text"
        )
    return found


def _manifest_in(folder: Path) -> Path | None:
    return next(filter(os.path.isfile, (folder / name for name in MANIFEST_NAMES)), None)


def _from_folder(folder: Path, encoding: str | None) -> ClipSet:
    """A folder within it that has a manifest, such as an audiofolder's split, is read by that."""
    found, recordings = ClipSet([], []), list(recordings_in(folder))
    inner = {p for audio in recordings for p in audio.parents if p.is_relative_to(folder)}
    manifests = sorted(filter(None, map(_manifest_in, inner)))
    found.clips.extend(
        clip for manifest in manifests for clip in _from_manifest(manifest, encoding)
    )
    described, chapters = {manifest.parent for manifest in manifests}, cache(_chapter_texts)
    for audio in (audio for audio in recordings if described.isdisjoint(audio.parents)):
        if text := _beside(audio, ".txt"):
            found.clips.append(Clip(audio, _tidy(read_text(text, encoding))))
        elif audio.stem in (texts := chapters(audio.parent, encoding)):
            found.clips.append(Clip(audio, texts[audio.stem]))
        elif _beside(audio, ".rttm"):
            found.clips.append(Clip(audio, ""))
        else:
            found.without_text.append(audio)
    return found


def _chapter_texts(folder: Path, encoding: str | None) -> dict[str, str]:
    texts = (read_text(file, encoding) for file in folder.glob(f"[!.]*{CHAPTER_SUFFIX}"))
    lines = (_tidy(line).partition(" ") for text in texts for line in text.split("\n"))
    return {name: text for name, _, text in lines}


def _beside(audio: Path, suffix: str) -> Path | None:
    names = (base + end for base in (audio.name, audio.stem) for end in (suffix, suffix.upper()))
    return next((path for path in map(audio.with_name, names) if os.path.isfile(path)), None)


def _from_manifest(manifest: Path, encoding: str | None) -> Iterator[Clip]:
    text = read_text(manifest, encoding)
    is_json = text.lstrip().startswith(("{", "["))
    for line, row in _json_rows(text, manifest) if is_json else _table_rows(text, manifest):
        where = f"{manifest}, line {line}"
        audio, reference, language = (_cell(row, column) for column in COLUMNS)
        if not audio or reference is None:
            raise OptionError(f"{where}: a row needs an audio file and its text")
        try:
            code = language_tag(language) if language else None
            start, end = _range(row)
        except OptionError as error:
            raise OptionError(f"{where}: {error}") from error
        yield Clip(_locate(audio, manifest.parent, where), _tidy(reference), code, start, end)


def _range(row: Mapping[str, object]) -> tuple[float, float]:
    """As NeMo has it. Other formats give a whole file's duration, and not always in seconds."""
    cells = {name.strip().lower(): str(value or 0) for name, value in row.items()}
    if "offset" not in cells and "audio_filepath" not in cells:
        return 0.0, math.inf
    try:
        offset, duration = (
            float(cells.get(name, "0").replace(",", ".")) for name in ("offset", "duration")
        )
    except ValueError:
        raise OptionError("offset and duration must be numbers of seconds") from None
    selection = Options().updated(start=offset, end=offset + duration if duration else None)
    return selection.start, selection.end


def _json_rows(text: str, manifest: Path) -> Iterator[tuple[int, Mapping[str, object]]]:
    """One object a line, or a list of them, however they are indented."""
    between = re.compile(r"[\s,\[\]]*")
    position, line = 0, 1
    while (gap := between.match(text, position)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            row, position = json.JSONDecoder().raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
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
