"""The flags that ask who speaks, and whom to name."""

import argparse
import os

from asr_runtime.cli import arguments
from asr_runtime.errors import OptionError
from asr_runtime.options.speakers import parse_count


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("speakers").add_argument
    add("--diarize", action="store_true", help="find who speaks when, and label them A, B, ...")
    add("--speakers", metavar="N|FEWEST-MOST", help="how many there are; implies --diarize")
    add(
        "--voice",
        action=arguments.Pairs,
        metavar="NAME=FILE",
        help="a few seconds of someone to name; repeat it for others; implies --diarize",
    )


def keywords(flags: argparse.Namespace) -> dict[str, object]:
    count = parse_count("--speakers", flags.speakers)
    return {"diarize": flags.diarize, "speakers": count, "voices": _voices(flags.voice or {})}


def _voices(files: dict[str, str]) -> dict[str, str]:
    """A mistyped name is reported before a model is downloaded."""
    voices = {name: os.path.expanduser(file) for name, file in files.items()}
    for name, file in voices.items():
        if not os.path.exists(file):
            raise OptionError(f"there is no voice sample {file!r} for {name!r}; check the path")
    return voices
