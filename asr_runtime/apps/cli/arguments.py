"""The flags that choose a model and how it decodes, shared by the commands."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asr_runtime.apps.cli.replacements import read_replacements
from asr_runtime.apps.cli.shell import say
from asr_runtime.engine.sessions.devices import DEVICE_NAMES, PRECISIONS
from asr_runtime.errors import OptionError
from asr_runtime.options import Options
from asr_runtime.options.checks import TASKS
from asr_runtime.options.keywords import DecodingKeywords
from asr_runtime.pipeline.cleaning import Cleaner
from asr_runtime.store.catalogue import DEFAULT_MODEL
from asr_runtime.text.files import check_encoding, read_text, split_terms
from asr_runtime.text.matching import PhraseTable

if TYPE_CHECKING:
    from asr_runtime.pipeline.transcriber import Transcriber

MODEL_HELP = "auto, a name from `asr-runtime models`, a Hugging Face id or a folder"
LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list")


def add_model_flag(parser: argparse.ArgumentParser) -> None:
    meaning = f"{MODEL_HELP} (default: %(default)s)"
    parser.add_argument("-m", "--model", default=DEFAULT_MODEL, help=meaning)


def add_decoding_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("recognition").add_argument
    add(
        "-l",
        "--language",
        help="a code or name, or several with commas to choose among (default: detect, unless "
        "the model declares one; auto always detects)",
    )
    add("--task", choices=TASKS, help="translate writes English (default: the model's own)")
    add("--beam-size", type=int, default=1, metavar="N", help="default: 1, greedy search")
    add("--prompt", metavar="TEXT", help="sets Whisper's style; other models take its names")
    add(
        "--hotwords",
        action="append",
        default=[],
        metavar="TERMS",
        help="names and terms to prefer: a list with commas, or a file of them",
    )
    add_encoding_flag(parser)
    add(
        "--no-vad",
        dest="vad",
        action="store_false",
        help="give the model everything, silence included",
    )
    add("--verify", action="store_true", help="a second model hears everything (slower)")
    add("--exact-window", action="store_true", help="shorten no padding or pause (slower)")
    add_cleaning_flags(parser)
    add_running_flags(parser)


def add_running_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running the model").add_argument
    add("--checkpoint", help="lends what the model lacks: a tokenizer, or an adapter's base")
    add("--speaker-model", metavar="MODEL", help="an ONNX file or hub id that embeds voices")
    add("--precision", choices=PRECISIONS, default="auto", help="default: what suits the device")
    add("--device", default="cpu", help=f"{', '.join(DEVICE_NAMES)} or cuda:N (default: cpu)")
    add(
        "--provider-option",
        action=Pairs,
        metavar="KEY=VALUE",
        help="a setting of onnxruntime's provider for that device; repeat it for others",
    )
    add("--threads", type=int, metavar="N", help="default: the processors available, up to 8")


def add_encoding_flag(parser: argparse.ArgumentParser) -> None:
    meaning = "the code page of text files that are not in Unicode, such as cp1252 or gbk"
    parser.add_argument("--encoding", action=_Encoding, metavar="NAME", help=meaning)


class _Encoding(argparse.Action):
    def __call__(self, parser: object, flags: object, text: Any, flag: str | None = None) -> None:
        setattr(flags, self.dest, check_encoding(text))


def add_cleaning_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("clean reading").add_argument
    add("--no-fillers", dest="fillers", action="store_false", help='drop "uh" and "um"')
    add("--no-repeats", dest="repeats", action="store_false", help='drop stutters, as in "the the"')
    add("--dictation", action="store_true", help='write "comma" and "new paragraph" as marks')
    add("--numerals", action="store_const", const=True, help="write English numbers as figures")
    as_said = "leave numbers as the model writes them, which only auto does not"
    add("--no-numerals", dest="numerals", action="store_const", const=False, help=as_said)
    add("--replace", type=Path, metavar="FILE", help="a table of phrases and their replacements")


def cleaner(flags: argparse.Namespace) -> Cleaner:
    """For a transcript that is already written."""
    table = PhraseTable(_replacements(flags))
    return Cleaner(
        fillers=flags.fillers,
        repeats=flags.repeats,
        numerals=bool(flags.numerals),
        dictation=flags.dictation,
        replacements=table,
    )


def _replacements(flags: argparse.Namespace) -> dict[str, str]:
    return read_replacements(flags.replace, flags.encoding) if flags.replace else {}


class Pairs(argparse.Action):
    """Gathers a flag that is repeated with KEY=VALUE into a dict."""

    def __call__(self, parser: object, flags: object, text: Any, flag: str | None = None) -> None:
        found = getattr(flags, self.dest) or {}
        key, _, value = (part.strip() for part in text.partition("="))
        if not (key and value):
            raise OptionError(f"{flag} takes {self.metavar}, not {text!r:.60}")
        if found.setdefault(key, value) != value:
            raise OptionError(f"{flag} is given twice for {key!r:.60}")
        setattr(flags, self.dest, found)


def add_limit_flags(group: Any, usual: object, helps: dict[str, str]) -> None:
    """A number for each of these attributes, with its value in `usual` as the default."""
    for name, meaning in helps.items():
        default = getattr(usual, name)
        flag, text = f"--{name.replace('_', '-')}", f"{meaning} (default: %(default)g)"
        group.add_argument(flag, type=type(default), default=default, metavar="N", help=text)


def transcriber(flags: argparse.Namespace, model: str) -> Transcriber:
    """Its flags are checked now, and the model is loaded when it is first needed."""
    from asr_runtime.models.loading.choice import ModelChoice
    from asr_runtime.pipeline.transcriber import Transcriber

    running = (flags.precision, flags.device, flags.threads, flags.checkpoint, flags.speaker_model)
    return Transcriber(ModelChoice(model, *running, flags.provider_option))


def decoding_options(flags: argparse.Namespace) -> Options:
    names = DecodingKeywords.__annotations__.keys() - {"sample_rate"}  # That is for --live alone.
    keywords = {name: value for name, value in vars(flags).items() if name in names}
    terms = [term for given in flags.hotwords for term in _hotwords(given, flags.encoding)]
    return Options().updated(**keywords | {"hotwords": terms, "replacements": _replacements(flags)})


def _hotwords(given: str, encoding: str | None) -> list[str]:
    if os.path.exists(given) and not os.path.isdir(given):
        terms = split_terms(read_text(Path(given), encoding))
        if not terms:
            say(f"warning: the hotwords file {given} is empty")
        return terms
    if given.lower().endswith(LIST_SUFFIXES) or given.startswith(("/", "./", "../", "~/")):
        raise OptionError(f"there is no hotwords file '{given}'; check the path")
    return split_terms(given)
