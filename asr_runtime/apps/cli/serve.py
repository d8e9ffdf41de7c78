"""`asr-runtime serve`."""

import argparse
import dataclasses
from functools import partial

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.shell import Parser
from asr_runtime.apps.server.settings import Settings
from asr_runtime.store.catalogue import DEFAULT_MODEL
from asr_runtime.support.extras import require

SUMMARY = "serve OpenAI's audio API, live audio, a page for the browser, and Home Assistant"
WYOMING_PORT = 10_300
LIMIT_HELP = {
    "max_upload_mb": "the largest upload",
    "max_minutes": "the longest audio in one",
    "queue_size": "requests at once; more get 429",
    "max_streams": "live streams at once",
    "stall_seconds": "how long a client may keep the server waiting",
    "idle_seconds": "how long a socket that answers pings may send nothing",
}


def add_flags(parser: Parser) -> None:
    parser.reads_environment = True
    parser.epilog = "Each flag can also be a variable, such as ASR_RUNTIME_MAX_STREAMS=8."
    usual = Settings()
    add = parser.add_argument
    model_help = f"{arguments.MODEL_HELP}; repeat it for several (default: {DEFAULT_MODEL})"
    add("-m", "--model", action="append", default=[], help=model_help)
    add("--any-model", action="store_true", help="give unknown model names to the first model")
    add("--host", default=usual.host, help="default: %(default)s, this machine alone")
    add("--port", type=int, default=usual.port, help="default: %(default)s; 0 takes a free one")
    add(
        "--wyoming",
        type=int,
        nargs="?",
        const=WYOMING_PORT,
        metavar="PORT",
        help=f"also serve Home Assistant (default port: {WYOMING_PORT})",
    )
    add("--diarize", action="store_true", help="load the speaker models now, not on first use")

    add = parser.add_argument_group("access").add_argument
    add("--api-key", metavar="KEY", help="or set ASR_RUNTIME_API_KEY, which other users cannot see")
    several = partial(add, action="append", default=[], type=lambda text: text.lower().rstrip("/"))
    several("--allow-host", metavar="NAME", help="another name to answer to, or *")
    several("--allow-origin", metavar="URL", help="a site whose pages may call, or *")

    arguments.add_limit_flags(parser.add_argument_group("limits"), usual, LIMIT_HELP)
    arguments.add_decoding_flags(parser)


def run(flags: argparse.Namespace) -> int:
    require("serve")
    from asr_runtime.apps.server.app import Server, listen
    from asr_runtime.apps.server.service import Service
    from asr_runtime.audio.speech.detector import load_silero

    settings = Settings(**{f.name: getattr(flags, f.name) for f in dataclasses.fields(Settings)})
    options = arguments.decoding_options(flags)
    given = (arguments.transcriber(flags, model) for model in flags.model or [DEFAULT_MODEL])
    transcribers = list(
        {(each.choice.is_auto, each.choice.source): each for each in given}.values()
    )
    # First, so that a port in use is reported before a model is downloaded.
    web = listen(settings.host, settings.port)
    wyoming = None if settings.wyoming is None else listen(settings.host, settings.wyoming)
    for transcriber in transcribers if flags.diarize or flags.speaker_model else ():
        transcriber.load_speakers()
    service = Service(transcribers, options, settings)
    load_silero()
    Server(service, web, wyoming).run_until_stopped()
    return 0
