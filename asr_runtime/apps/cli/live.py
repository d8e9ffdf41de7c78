"""`transcribe --mic`, `--live` and `--list-devices`."""

import argparse
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.output_flags import open_outputs
from asr_runtime.apps.cli.replacements import caption
from asr_runtime.apps.cli.shell import INTERRUPTED, say, write_output
from asr_runtime.apps.cli.tables import table
from asr_runtime.apps.jobs.interrupts import DeferredInterrupts
from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.apps.jobs.reruns import Outputs
from asr_runtime.apps.jobs.settings import Settings
from asr_runtime.errors import OptionError
from asr_runtime.options import Options, checks
from asr_runtime.pipeline.live.devices import find_device, input_devices
from asr_runtime.pipeline.live.listener import Listener
from asr_runtime.pipeline.live.microphone import Microphone
from asr_runtime.pipeline.live.pipe import Pipe
from asr_runtime.pipeline.live.stream import Stream
from asr_runtime.pipeline.live.transcripts import transcript_of
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.writers import STREAMED_FORMATS, render, warnings_about
from asr_runtime.transcript.writers.json_format import event_line


def list_devices() -> int:
    rows = [("NUMBER", "NAME", "SYSTEM", "RATE", "CHANNELS", "")]
    for number, name, system, rate, channels, is_default in input_devices():
        rows.append((str(number), name, system, f"{rate:g}", str(channels), "default" * is_default))
    print(table(rows))
    return 0


def transcribe_live(flags: argparse.Namespace, options: Options) -> int:
    options = options.updated(pause=flags.pause, turn_end=flags.turn_end)
    checks.sample_rate("--sample-rate", flags.sample_rate)
    if flags.live and sys.stdin.isatty():
        raise OptionError("standard input is a terminal; pipe 16-bit PCM in, or use --mic")
    transcriber = arguments.transcriber(flags, flags.model)
    device = find_device(flags.input_device) if flags.mic else None
    flags.overwrite &= bool(flags.output_file)  # In a folder, each run gets a name of its own.
    folder = open_outputs(flags)
    shown = "txt" if folder else flags.format[0]

    shows_partials = not flags.no_partials and (shown == "jsonl" or sys.stderr.isatty())
    rate = device.sample_rate if device else flags.sample_rate
    stream = Stream(transcriber, options.updated(partials=shows_partials), device_rate=rate)
    capture = Microphone(device) if device else Pipe(sys.stdin.fileno(), rate)
    name = time.strftime("live-%Y-%m-%d-%H%M%S")
    segments: list[Segment] = []
    with Listener(capture, stream) as listener:
        interrupts = stop_on_signals(listener.stop)
        try:
            follow(listener, segments, shown, is_only_output=not folder)
        finally:
            transcript = transcript_of(
                segments, stream.given_language, listener.seconds, listener.lost_seconds
            )
            if folder:
                save(transcript, folder, Path(name))
            elif shown not in STREAMED_FORMATS:
                write_output(render(transcript, shown, flags.limits), is_only_output=True)
            for warning in warnings_about(transcript, flags.format, flags.limits):
                say(f"warning: {warning}")
    return INTERRUPTED if signal.SIGINT in interrupts else 0


def save(
    transcript: Transcript, folder: OutputFolder, stem: Path, audio: str | None = None
) -> None:
    outputs = Outputs(folder, folder.unused(stem), Recording(audio), Settings())
    with DeferredInterrupts():
        outputs.write(transcript, finished=True)
    for note in outputs.notes:
        say(note)
    if outputs.written:
        say(f"wrote {', '.join(map(str, outputs.written))}")


def stop_on_signals(end: Callable[[], None]) -> list[int]:
    """The first Ctrl-C lets the last words through; a second one does not wait for them."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        end()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) is not signal.SIG_IGN):  # nohup
            signal.signal(number, stop)
    return received


def follow(
    listener: Listener, segments: list[Segment], shown: str, *, is_only_output: bool
) -> None:
    with ExitStack() as stack:
        captions = None
        on_screen = shown == "txt" and sys.stdout.isatty() and sys.stderr.isatty()
        if sys.stderr.isatty():
            from asr_runtime.apps.cli.captions import Captions

            keeps_finals = on_screen or shown not in STREAMED_FORMATS
            captions = Captions(listener, keeps_finals=keeps_finals)
            stack.enter_context(captions.display)
        elif listener.name != Pipe.name:
            say(f"Listening to {listener.name}; Ctrl-C stops")
        for event in listener:
            if isinstance(event, Segment) and event.text:
                segments.append(event)
                if shown == "txt" and not on_screen:
                    write_output(caption(event) + "\n", is_only_output=is_only_output)
            if shown == "jsonl":
                write_output(event_line(event), is_only_output=is_only_output)
            if captions:
                captions.show(event)
