"""`asr-runtime convert`."""

import argparse
from pathlib import Path

from asr_runtime.apps.cli import arguments, output_flags
from asr_runtime.apps.cli.delivery import Delivery, read_input
from asr_runtime.apps.cli.shell import say
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.errors import AsrError
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.edits import CONFLICT

SUMMARY = "write a stored JSON transcript in another format, and rename its speakers"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("transcript", type=Path, metavar="TRANSCRIPT.json", help="or - for standard input")
    add(
        "--rename",
        action=arguments.Pairs,
        metavar="A=NAME",
        help="a speaker's new name; repeat it for others",
    )
    arguments.add_encoding_flag(parser)
    arguments.add_cleaning_flags(parser)
    output_flags.add_output_flags(parser, overwrite_help="replace files that exist")


def run(flags: argparse.Namespace) -> int:
    output_flags.settle(flags)
    names, path = flags.rename, flags.transcript
    is_piped = path == Path("-")
    text = read_input(path, flags.encoding)
    try:
        stored = Transcript.from_json(text)
    except AsrError as error:
        raise AsrError(f"{path}: {error}") from error
    cleaner = arguments.cleaner(flags)
    transcript = cleaner.clean_whole(stored.renamed(names) if names else stored)
    conflicts = (warning for warning in stored.warnings if str(warning).startswith(CONFLICT))
    for warning in (*conflicts, *cleaner.warnings):
        say(f"warning: {warning}")

    beside = Path(".") if is_piped else path.parent
    recording = stored.source and str(beside / stored.source)
    # An older transcript does not name its audio, but is usually named after it.
    name = stored.source or (None if is_piped else path.name)
    delivery = Delivery(flags, [str(path)], Path("stdin" if is_piped else path.stem))
    delivery.write(transcript, Recording(recording), name, {})
    return 0
