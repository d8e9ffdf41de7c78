"""The `transcribe` command's flags."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from asr_runtime import __version__
from asr_runtime.apps.cli import arguments, output_flags, speaker_flags
from asr_runtime.apps.cli.shell import Parser, run_command
from asr_runtime.options import DEFAULT_PAUSE, Options
from asr_runtime.options.checks import TURN_ENDS
from asr_runtime.options.selection import EVERYTHING, parse_time, parse_track


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    output_flags.settle(flags)
    options = _options(flags)
    if (flags.mic or flags.live) and replace(options.selection, split_channels=False) != EVERYTHING:
        parser.error("--start, --end and --track are for files, not live audio")
    if flags.live and options.split_channels:
        parser.error("--live reads one channel; --split-channels is for files and --mic")
    if "rttm" in flags.format and not (options.diarizes or options.selection.has_speakers):
        parser.error("rttm says who spoke when: add --diarize or --split-channels")
    if flags.mic and (flags.live or flags.audio):
        parser.error("--mic takes no other input")
    if flags.live and flags.audio not in ([], ["-"]):
        parser.error("--live reads standard input: end the command with -")
    if flags.watch and (flags.mic or flags.live):
        parser.error("--watch is for folders, not live audio")
    if flags.input_device and not flags.mic:
        parser.error("--input-device goes with --mic")
    if flags.list_devices or flags.mic or flags.live:
        from asr_runtime.apps.cli import live

        return live.list_devices() if flags.list_devices else live.transcribe_live(flags, options)
    if not flags.audio:
        parser.error("name an audio file or a folder, or use --mic")

    from asr_runtime.apps.cli.batch import transcribe_inputs
    from asr_runtime.engine.sessions.pool import keep_arrays_off_the_heap

    keep_arrays_off_the_heap()
    if flags.watch:
        from asr_runtime.apps.cli.watch import watch_folders

        return watch_folders(flags, options)
    return transcribe_inputs(flags, options)


def _options(flags: argparse.Namespace) -> Options:
    options = arguments.decoding_options(flags).updated(
        start=parse_time("--start", flags.start),
        end=parse_time("--end", flags.end),
        track=parse_track(flags.track),
        split_channels=flags.split_channels,
        **speaker_flags.keywords(flags),
    )
    return replace(options, prefers_words=output_flags.needs_words(flags))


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
    add("--watch", action="store_true", help="go on with recordings that arrive in the folders")

    speaker_flags.add_flags(parser)

    overwrite_help = "transcribe again what is already finished"
    add = output_flags.add_output_flags(parser, overwrite_help).add_argument
    add("--word-timestamps", action="store_true", help="add each word's times to json and jsonl")

    add = parser.add_argument_group("live audio").add_argument
    add("--mic", action="store_true", help="transcribe the microphone until Ctrl-C")
    add("--input-device", metavar="NAME", help="a name, part of one, or a number")
    add("--list-devices", action="store_true", help="list the input devices")
    add("--live", action="store_true", help="transcribe raw 16-bit mono PCM on standard input")
    add("--sample-rate", type=int, default=16_000, metavar="HZ", help="for --live (default: 16000)")
    add("--no-partials", action="store_true", help="give only final text, which costs less")
    add(
        "--pause",
        type=float,
        default=DEFAULT_PAUSE,
        metavar="SECONDS",
        help="silence that ends an utterance (default: %(default)s)",
    )
    add(
        "--turn-end",
        choices=TURN_ENDS,
        default=Options.turn_end,
        help="words waits longer in mid-sentence, and less after a question (default: %(default)s)",
    )

    arguments.add_decoding_flags(parser)
    return parser
