"""`asr-runtime export`."""

import argparse
import re
from pathlib import Path

from asr_runtime.apps.cli.shell import say
from asr_runtime.apps.cli.tables import table
from asr_runtime.engine.sessions.devices import EXPORTED_TARGETS, PRECISIONS, TARGET_PRECISIONS
from asr_runtime.errors import OptionError, quoted

SUMMARY = "write a model as a bundle that runs offline, here or on another machine"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a name, a Hugging Face id or a checkpoint folder")
    add(
        "-o", "--output-dir", type=Path, metavar="DIR", help="default: models/NAME-TARGET-PRECISION"
    )
    add("--target", choices=EXPORTED_TARGETS, default="cpu", help="default: cpu")
    add("--precision", choices=PRECISIONS, default="auto", help="default: the target's usual one")
    add("--checkpoint", help="an adapter's base model, or a model whose tokenizer to take")
    add("--audio", type=Path, metavar="FILE", help="speech to check the bundle on")


def run(flags: argparse.Namespace) -> int:
    from asr_runtime.models.loading.export import first_speech, write_checked
    from asr_runtime.models.loading.folders import holds_graphs
    from asr_runtime.store.bundle import staging_for
    from asr_runtime.store.names import resolve

    target, offered = flags.target, TARGET_PRECISIONS[flags.target]
    precision = offered[0] if flags.precision == "auto" else flags.precision
    if precision not in offered:
        raise OptionError(f"the {target} target has no {precision}; choose {' or '.join(offered)}")
    source, samples = resolve(flags.model), first_speech(flags.audio, say)
    if isinstance(source, Path) and holds_graphs(source, bare=False):
        raise OptionError(f"{source} holds graphs; export needs the checkpoint that they came from")
    name = re.sub(r"[^\w.@-]+", "-", source.name)
    folder = flags.output_dir or Path("models", f"{name}-{target}-{precision}")

    lender = resolve(flags.checkpoint) if flags.checkpoint else None
    say(f"Exporting {name} for {target} in {precision}")
    with staging_for(folder) as staging:
        report = write_checked(source, staging, target, precision, samples, lender)
    sizes = {file.name: file.stat().st_size for file in sorted(folder.iterdir())}
    rows = [*sizes.items(), ("in all", sum(sizes.values()))]
    print(table([("FILE", "MB"), *((file, f"{size / 1e6:.1f}") for file, size in rows)]))
    print(f"Against float32: {report}")
    if precision in ("float16", "mixed"):
        say("The CPU computes most float16 operators in float32, so check on your device as well.")
    say(f"Wrote {folder}; use it with `transcribe AUDIO -m {quoted(folder)}`")
    return 0
