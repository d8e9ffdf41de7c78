"""`asr-runtime serve`."""

import argparse
import dataclasses
import os
from functools import partial

from asr_runtime.cli import arguments
from asr_runtime.extras import require
from asr_runtime.server.settings import Settings

SUMMARY = "serve OpenAI's audio API, live audio, a page for the browser, and Home Assistant"
WYOMING_PORT = 10_300
LIMIT_HELP = {
    "max_upload_mb": "the largest upload",
    "max_minutes": "the longest audio in one",
    "queue_size": "requests at once; more get 429",
    "max_streams": "live streams at once",
}


def add_flags(parser: argparse.ArgumentParser) -> None:
    usual = Settings()
    add = parser.add_argument
    arguments.add_model_flag(parser)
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
    from asr_runtime.pipeline.scheduler import Scheduler
    from asr_runtime.server.app import Server, listen
    from asr_runtime.server.service import Service
    from asr_runtime.speakers.models import SpeakerModels
    from asr_runtime.vad.detector import load_silero

    if flags.api_key is None:
        flags.api_key = os.environ.get("ASR_RUNTIME_API_KEY")
    settings = Settings(**{f.name: getattr(flags, f.name) for f in dataclasses.fields(Settings)})
    options, choice = arguments.decoding_options(flags), arguments.model_choice(flags, flags.model)
    # First, so that a port in use is reported before a model is downloaded.
    web = listen(settings.host, settings.port)
    wyoming = None if settings.wyoming is None else listen(settings.host, settings.wyoming)
    speaker_models = SpeakerModels(choice.speaker_model, choice.cores)
    if flags.diarize or flags.speaker_model:
        speaker_models.networks()
    service = Service(Scheduler(choice.load()), options, settings, speaker_models)
    load_silero()
    Server(service, web, wyoming).run_until_stopped()
    return 0
