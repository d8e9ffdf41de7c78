"""The flags that choose a model and how it decodes, shared by the commands."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.cli.shell import say
from asr_runtime.errors import OptionError
from asr_runtime.options import DEVICE_NAMES, PRECISIONS, TASKS, Options
from asr_runtime.textfiles import read_text, split_terms
from asr_runtime.writers import SUBTITLE_FORMATS

if TYPE_CHECKING:
    from asr_runtime.model import Model, ModelChoice
    from asr_runtime.pipeline.plan import Plan

MODEL_HELP = "a name from `asr-runtime models`, a Hugging Face id or a folder"
LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list")


def add_decoding_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("recognition").add_argument
    add(
        "-l",
        "--language",
        help="a code or name, or several with commas to choose among (default: detect); "
        "languages other than English usually want whisper-small or larger",
    )
    add("--task", choices=TASKS, default=TASKS[0], help="translate writes English")
    add("--beam-size", type=int, default=1, metavar="N", help="default: 1, greedy search")
    add("--prompt", metavar="TEXT", help="sets the style and context (Whisper only)")
    add(
        "--hotwords",
        action="append",
        default=[],
        metavar="TERMS",
        help="names and terms to prefer: a list with commas, or a file of them",
    )
    add("--no-vad", action="store_true", help="give the model everything, silence included")
    add("--exact-window", action="store_true", help="do not fold Whisper's padding (slower)")

    add = parser.add_argument_group("running the model").add_argument
    add("--checkpoint", help="the model that a folder of bare ONNX graphs was exported from")
    add("--precision", choices=PRECISIONS, default="auto", help="default: what suits the device")
    add("--device", choices=DEVICE_NAMES, default="cpu", help="default: cpu")
    add("--threads", type=int, metavar="N", help="default: the processors available, up to 8")


def model_choice(flags: argparse.Namespace, model: str) -> ModelChoice:
    from asr_runtime.model import ModelChoice

    return ModelChoice.parse(model, flags.precision, flags.device, flags.threads, flags.checkpoint)


def decoding_options(flags: argparse.Namespace) -> Options:
    return Options.parse(
        {
            "language": flags.language,
            "task": flags.task,
            "beam_size": flags.beam_size,
            "prompt": flags.prompt,
            "hotwords": [term for given in flags.hotwords for term in _hotwords(given)],
            "vad": not flags.no_vad,
            "exact_window": flags.exact_window,
        }
    )


def plan_for_output(flags: argparse.Namespace, model: Model, options: Options) -> Plan:
    """Subtitles are cut at words, so they turn word times on where the graphs give them."""
    from asr_runtime.pipeline.plan import Plan

    for_subtitles = model.engine.aligns and any(name in SUBTITLE_FORMATS for name in flags.format)
    return Plan(model, replace(options, word_timestamps=flags.word_timestamps or for_subtitles))


def _hotwords(given: str) -> list[str]:
    if os.path.exists(given) and not os.path.isdir(given):
        terms = split_terms(read_text(Path(given)))
        if not terms:
            say(f"warning: the hotwords file {given} is empty")
        return terms
    if given.lower().endswith(LIST_SUFFIXES) or given.startswith(("/", "./", "../", "~/")):
        raise OptionError(f"there is no hotwords file '{given}'; check the path")
    return split_terms(given)
