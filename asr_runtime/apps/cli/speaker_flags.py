"""The flags that ask who speaks, and whom to name."""

import argparse
import os
from pathlib import Path

from asr_runtime.apps.cli import arguments
from asr_runtime.errors import OptionError
from asr_runtime.options.selection import parse_time
from asr_runtime.options.speakers import parse_count


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("speakers").add_argument
    add("--diarize", action="store_true", help="find who speaks when, and label them A, B, ...")
    add("--speakers", metavar="N|FEWEST-MOST", help="how many there are; implies --diarize")
    add(
        "--voice",
        action=arguments.Pairs,
        metavar="NAME=FILE[@START-END]",
        help="a few seconds of someone to name; repeat it for others; implies --diarize",
    )
    add(
        "--voices-from",
        action="append",
        default=[],
        type=Path,
        metavar="TRANSCRIPT.json",
        help="name the people whom this transcript names; implies --diarize",
    )


def keywords(flags: argparse.Namespace) -> dict[str, object]:
    """A mistyped name is reported here, before a model is downloaded."""
    voices: dict[str, object] = {}
    for path in flags.voices_from:
        from asr_runtime.apps.jobs.named_voices import named_voices

        voices |= named_voices(path.expanduser(), flags.encoding)
    voices |= {name: _sample(name, typed) for name, typed in (flags.voice or {}).items()}
    count = parse_count("--speakers", flags.speakers)
    return {"diarize": flags.diarize, "speakers": count, "voices": voices}


def _sample(name: str, typed: str) -> tuple[str, float | None, float | None]:
    if os.path.exists(path := os.path.expanduser(typed)):  # A file's own name may have an @.
        return path, None, None
    file, _, part = path.rpartition("@")
    if not os.path.exists(file := file.rstrip()):
        raise OptionError(f"there is no voice sample {typed!r} for {name!r}; check the path")
    start, dash, end = part.replace("\u2013", "-").partition("-")
    if not dash:
        raise OptionError(f"--voice takes a part such as FILE@1:05-1:15, not {typed!r}")
    first, last = (parse_time("a time in --voice", time.strip() or None) for time in (start, end))
    return file, first, last
