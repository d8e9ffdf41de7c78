"""The flags that say what to write and where, shared by `transcribe`, `convert` and `align`."""

import argparse
import os
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from asr_runtime.apps.cli.arguments import add_limit_flags
from asr_runtime.apps.cli.shell import say
from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.errors import OptionError, quoted
from asr_runtime.support.validation import check_choice
from asr_runtime.transcript.writers import FORMATS, WORD_FORMATS, format_of
from asr_runtime.transcript.writers.limits import SPEAKER_LABELS, LimitKeywords, Limits

LIMIT_HELP = {
    "max_line_length": "characters in a line",
    "max_lines": "lines in a cue",
    "min_duration": "seconds a cue stays at least",
    "max_duration": "seconds a cue stays at most",
    "reading_speed": "characters a second, where gaps allow",
    "min_gap": "seconds between two cues",
}


def add_output_flags(
    parser: argparse.ArgumentParser, overwrite_help: str, usual: str = "txt"
) -> Any:
    """Returns their group, for a command's own."""
    output = parser.add_argument_group("output")
    add_format_flag(output, usual)
    either = output.add_mutually_exclusive_group().add_argument
    either("-o", "--output-dir", type=Path, metavar="FOLDER", help="write files here")
    either("-O", "--output-file", type=Path, metavar="FILE", help="its suffix gives the format")
    output.add_argument("--overwrite", action="store_true", help=overwrite_help)
    add_subtitle_flags(parser)
    return output


def add_format_flag(group: Any, usual: str) -> None:
    formats = f"one or several of {','.join(FORMATS)} (default: {usual})"
    group.add_argument("-f", "--format", action="append", help=formats)


def add_subtitle_flags(parser: argparse.ArgumentParser) -> None:
    add_limit_flags(subtitles := parser.add_argument_group("subtitles"), Limits(), LIMIT_HELP)
    add = subtitles.add_argument
    add(
        "--frame-rate",
        type=_frame_rate,
        metavar="FPS",
        help="put times on frames, as in 25 or 29.97",
    )
    kinds = f"{', '.join(SPEAKER_LABELS)} (default: %(default)s)"
    add(
        "--speaker-labels",
        choices=SPEAKER_LABELS,
        default=Limits.speaker_labels,
        metavar="KIND",
        help=kinds,
    )


def _frame_rate(text: str) -> float:
    try:
        return float(Fraction(text.replace(",", ".")))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise argparse.ArgumentTypeError(
            f"it takes a number such as 25, 29.97 or 30000/1001, not {text!r:.40}"
        ) from None


def settle(flags: argparse.Namespace, usual: str = "txt") -> None:
    """Checks them, makes `format` a list and adds `limits`."""
    flags.format = _formats(flags, usual)
    if len(flags.format) > 1 and not flags.output_dir:
        raise OptionError("several formats need a folder to go to: add -o FOLDER")
    if not (FORMATS[name := flags.format[0]].encoding or flags.output_dir or flags.output_file):
        raise OptionError(f"{name} needs a file to go to: add -O NAME.{name} or -o FOLDER")
    flags.limits = limits(flags)


def limits(flags: argparse.Namespace) -> Limits:
    return Limits(**{name: getattr(flags, name) for name in LimitKeywords.__annotations__})


def needs_words(flags: argparse.Namespace) -> bool:
    return bool({*flags.format} & {*WORD_FORMATS})


def open_outputs(flags: argparse.Namespace, inputs: Sequence[str] = ()) -> OutputFolder | None:
    """Where `-o` or `-O` says. None is standard output."""
    if not (file := flags.output_file):
        folder = flags.output_dir
        if folder and folder.suffix[1:].lower() in FORMATS and not folder.is_dir():
            if folder.exists():
                raise OptionError(f"-o names a folder, and {folder} is a file; use -O for a file")
            say(f"warning: -o makes a folder named {folder}; for one file, use -O {quoted(folder)}")
        return folder and OutputFolder(folder, flags.format, flags.limits, flags.overwrite)
    if file.exists() and not file.is_file():
        raise OptionError(f"-O names a plain file, and {file} is not one; use -o for a folder")
    if file.exists() and any(os.path.exists(path) and file.samefile(path) for path in inputs):
        raise OptionError(f"{file} is the input; choose another name for -O")
    if file.exists() and not flags.overwrite:
        raise OptionError(f"{file} exists; add --overwrite to replace it")
    return OutputFolder(file.parent, flags.format, flags.limits, flags.overwrite, file.name)


def _formats(flags: argparse.Namespace, usual: str) -> list[str]:
    """As `-f` gives them, or else as the suffix of `-O` does."""
    if not flags.format and flags.output_file:
        try:
            return [format_of(flags.output_file)]
        except OptionError as error:
            raise OptionError(f"{error}, or add -f") from None
    return typed_formats(flags.format or [usual])


def typed_formats(lists: Sequence[str]) -> list[str]:
    typed = (name.strip().lower() for given in lists for name in given.split(","))
    formats = list(dict.fromkeys(typed))
    for name in formats:
        check_choice("--format", name, FORMATS)
    return formats
