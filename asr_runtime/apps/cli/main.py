"""The `asr-runtime` command, which has a subcommand for each job other than transcribing."""

from collections.abc import Sequence

from asr_runtime import __version__
from asr_runtime.apps.cli import align, convert, dictate, evaluate, export, models, record, serve
from asr_runtime.apps.cli.shell import Parser, run_command


def main(argv: Sequence[str] | None = None) -> int:
    def run() -> int:
        flags = build_parser().parse_args(argv)
        return int(flags.run(flags))

    return run_command(run)


def build_parser() -> Parser:
    parser = Parser(
        prog="asr-runtime",
        description="Dictate, record, and manage and serve models. For files, run `transcribe`.",
    )
    parser.add_argument("--version", action="version", version=f"asr-runtime {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in (dictate, record, convert, align, models, serve, export, evaluate):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        module.add_flags(command)
        command.set_defaults(run=module.run)
    return parser
