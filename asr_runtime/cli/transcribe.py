"""The `transcribe` command's flags."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from asr_runtime import __version__
from asr_runtime.cli import arguments
from asr_runtime.cli.shell import Parser, run_command
from asr_runtime.errors import OptionError
from asr_runtime.options import DEFAULT_PAUSE
from asr_runtime.selection import EVERYTHING, Selection, parse_time, parse_track
from asr_runtime.transcript.writers import FORMATS
from asr_runtime.transcript.writers.cues import Limits
from asr_runtime.validation import check_choice

LIMIT_HELP = {
    "max_line_length": "characters in a line",
    "max_lines": "lines in a cue",
    "min_duration": "seconds a cue stays at least",
    "max_duration": "seconds a cue stays at most",
    "reading_speed": "characters a second, where gaps allow",
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    flags.format = _formats(flags)
    start, end = parse_time("--start", flags.start), parse_time("--end", flags.end)
    flags.selection = Selection.parse(start, end, parse_track(flags.track), flags.split_channels)
    if (flags.mic or flags.live) and flags.selection != EVERYTHING:
        parser.error("--start, --end, --track and --split-channels are for files, not live audio")
    if len(flags.format) > 1 and not flags.output_dir:
        parser.error("several formats need a folder to go to: add -o FOLDER")
    flags.limits = Limits(**{name: getattr(flags, name) for name in LIMIT_HELP})
    if flags.mic and (flags.live or flags.audio):
        parser.error("--mic takes no other input")
    if flags.live and flags.audio not in ([], ["-"]):
        parser.error("--live reads standard input: end the command with -")
    if flags.input_device and not flags.mic:
        parser.error("--input-device goes with --mic")
    if flags.list_devices or flags.mic or flags.live:
        from asr_runtime.cli import live

        return live.list_devices() if flags.list_devices else live.transcribe_live(flags)
    if not flags.audio:
        parser.error("name an audio file or a folder, or use --mic")

    from asr_runtime.cli.batch import transcribe_inputs

    return transcribe_inputs(flags)


def _formats(flags: argparse.Namespace) -> list[str]:
    """As `-f` gives them, or else as the suffix of `-O` does."""
    if not flags.format and flags.output_file:
        if (suffix := flags.output_file.suffix[1:].lower()) not in FORMATS:
            raise OptionError(
                f"the name {flags.output_file} gives no format; end it in one of "
                f"{', '.join(f'.{name}' for name in FORMATS)}, or add -f"
            )
        return [suffix]
    typed = (name.strip().lower() for given in flags.format or ["txt"] for name in given.split(","))
    formats = list(dict.fromkeys(typed))
    for name in formats:
        check_choice("--format", name, FORMATS)
    return formats


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="transcribe", description="Turn speech into text, on this machine.")
    add = parser.add_argument
    add("audio", nargs="*", metavar="AUDIO", help="files, folders, or - for standard input")
    arguments.add_model_flag(parser)
    add("--version", action="version", version=f"asr-runtime {__version__}")

    add = parser.add_argument_group("what to transcribe").add_argument
    add("--start", metavar="TIME", help="seconds or [HH:]MM:SS; times still count from 0")
    add("--end", metavar="TIME", help="seconds or [HH:]MM:SS")
    add("--track", metavar="N|all", help="a sound track from 1; all makes each a speaker")
    add("--split-channels", action="store_true", help="make each channel a speaker")

    output = parser.add_argument_group("output")
    add = output.add_argument
    add(
        "-f",
        "--format",
        action="append",
        help=f"one or several of {','.join(FORMATS)} (default: txt)",
    )
    either = output.add_mutually_exclusive_group().add_argument
    either("-o", "--output-dir", type=Path, metavar="FOLDER", help="write files here")
    either("-O", "--output-file", type=Path, metavar="FILE", help="its suffix gives the format")
    add("--overwrite", action="store_true", help="transcribe again what is already finished")
    add("--word-timestamps", action="store_true", help="add each word's times to json and jsonl")

    add = parser.add_argument_group("live audio").add_argument
    add("--mic", action="store_true", help="transcribe the microphone until Ctrl-C")
    add("--input-device", metavar="NAME", help="a name, part of one, or a number")
    add("--list-devices", action="store_true", help="list the input devices")
    add("--live", action="store_true", help="transcribe raw 16-bit mono PCM on standard input")
    add("--sample-rate", type=int, default=16_000, metavar="HZ", help="for --live (default: 16000)")
    add(
        "--pause",
        type=float,
        default=DEFAULT_PAUSE,
        metavar="SECONDS",
        help="silence that ends an utterance (default: %(default)s)",
    )

    arguments.add_decoding_flags(parser)
    arguments.add_limit_flags(parser.add_argument_group("subtitles"), Limits(), LIMIT_HELP)
    return parser
