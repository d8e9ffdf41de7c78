"""`asr-runtime dictate`."""

import argparse

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.replacements import as_lines
from asr_runtime.apps.cli.shell import Parser, say, write_output
from asr_runtime.errors import AsrError
from asr_runtime.support.extras import require

SUMMARY = "dictate into any window: hold a key, speak, and the text is pasted"


def add_flags(parser: Parser) -> None:
    parser.epilog = "Spoken marks are written, and fillers and stutters dropped, by default."
    add = parser.add_argument
    add(
        "action",
        nargs="?",
        choices=("start", "stop", "toggle", "last"),
        help="tell the one that is running, or have it print its last text",
    )
    add("--key", default="right-ctrl", help="such as right-alt or f9 (default: %(default)s)")
    add("--toggle", action="store_true", help="press the key once to start, and again to stop")
    add("--input-device", metavar="NAME", help="one from `transcribe --list-devices`")
    arguments.add_model_flag(parser)
    add("--no-dictation", dest="dictation", action="store_false", help='leave "comma" a word')
    add("--fillers", action="store_true", help='keep "uh" and "um"')
    add("--repeats", action="store_true", help="keep stutters")
    arguments.add_decoding_flags(parser)
    parser.set_defaults(dictation=True, fillers=False, repeats=False)


def run(flags: argparse.Namespace) -> int:
    if flags.action:
        return _tell(flags.action)
    require("desktop")
    from asr_runtime.apps.desktop.dictation import Dictation
    from asr_runtime.apps.desktop.keyboards import key_name

    key, options = key_name(flags.key), arguments.decoding_options(flags)
    transcriber = arguments.transcriber(flags, flags.model)
    with Dictation(
        transcriber, options, key=key, toggles=flags.toggle, input_device=flags.input_device
    ) as dictation:
        if not dictation.sees_keys:
            how = "Keys cannot be seen here, so give `asr-runtime dictate toggle` a shortcut."
        elif flags.toggle:
            how = f"Press {flags.key} to start and to stop. Esc discards."
        else:
            how = f"Hold {flags.key} and speak. Esc discards."
        say(f"Ready. {how} The input '{dictation.push_to_talk.name}' stays open until Ctrl-C.")
        dictation.run()
    return 0


def _tell(action: str) -> int:
    from asr_runtime.apps.desktop.remote import ask

    text = ask(action)
    if action == "last":
        if not text:
            raise AsrError("nothing has been dictated yet")
        write_output(as_lines(text) + "\n", is_only_output=True)
    return 0
