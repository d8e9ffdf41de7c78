"""`asr-runtime export`."""

from __future__ import annotations

import argparse
import re
import signal
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.cli.shell import say
from asr_runtime.cli.tables import table
from asr_runtime.errors import AudioError, ModelError, OptionError
from asr_runtime.options import PRECISIONS, TARGET_PRECISIONS

if TYPE_CHECKING:
    from asr_runtime.store.names import HubModel
    from asr_runtime.tensors import Floats

SUMMARY = "write a model as a bundle that runs offline, here or on another machine"
SAMPLE = Path(__file__).parents[1] / "assets" / "sample.flac"
CHECKED_SECONDS = (5.0, 15.0)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a name, a Hugging Face id or a checkpoint folder")
    add(
        "-o", "--output-dir", type=Path, metavar="DIR", help="default: models/NAME-TARGET-PRECISION"
    )
    add("--target", choices=TARGET_PRECISIONS, default="cpu", help="default: cpu")
    add("--precision", choices=PRECISIONS, default="auto", help="default: the target's usual one")
    add("--audio", type=Path, default=SAMPLE, metavar="FILE", help="speech to check the bundle on")


def run(flags: argparse.Namespace) -> int:
    from asr_runtime.store.exports import write_whole
    from asr_runtime.store.folders import holds_graphs
    from asr_runtime.store.names import resolve

    target, offered = flags.target, TARGET_PRECISIONS[flags.target]
    precision = offered[0] if flags.precision == "auto" else flags.precision
    if precision not in offered:
        raise OptionError(f"the {target} target has no {precision}; choose {' or '.join(offered)}")
    source, samples = resolve(flags.model), _first_speech(flags.audio)
    if isinstance(source, Path) and holds_graphs(source, bare=False):
        raise OptionError(f"{source} holds graphs; export needs the checkpoint that they came from")
    name = re.sub(r"[^\w.@-]+", "-", source.name if isinstance(source, Path) else str(source))
    folder = flags.output_dir or Path("models", f"{name}-{target}-{precision}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it too cleans up.
    say(f"Exporting {name} for {target} in {precision}")
    report = write_whole(folder, lambda into: _write(source, into, target, precision, samples))
    sizes = {file.name: file.stat().st_size for file in sorted(folder.iterdir())}
    rows = [*sizes.items(), ("in all", sum(sizes.values()))]
    print(table([("FILE", "MB"), *((file, f"{size / 1e6:.1f}") for file, size in rows)]))
    print(f"Against float32: {report}")
    if precision in ("float16", "mixed"):
        say("The CPU computes most float16 operators in float32, so check on your device as well.")
    say(f"Wrote {folder}; use it with `transcribe AUDIO -m {folder}`")
    return 0


def _write(
    source: HubModel | Path, folder: Path, target: str, precision: str, samples: Floats
) -> str:
    from asr_runtime.export.verify import compare, make_reference
    from asr_runtime.model import ModelChoice
    from asr_runtime.store.builds import build_bundle
    from asr_runtime.store.targets import runs_cpu_target

    if target in ("cpu", "cuda") and not runs_cpu_target():
        raise ModelError(
            f"checking the {target} target needs onnxruntime 1.30 or later; upgrade it"
        )
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as plain:
        # From other code than the bundle's, where that can run.
        other = "cpu" if target == "portable" and runs_cpu_target() else "portable"
        build_bundle(source, Path(plain), other, "float32")
        reference = make_reference(ModelChoice.parse(plain).load(), samples)
    build_bundle(source, folder, target, precision)
    verdict = compare(ModelChoice.parse(folder).load(), samples, reference, precision)
    if not verdict.passed:
        raise ModelError(
            f"the {precision} graphs stray too far from float32: {verdict.report}; nothing was "
            "written. Try a wider precision, or --audio with speech in the model's language"
        )
    return verdict.report


def _first_speech(path: Path) -> Floats:
    from asr_runtime.audio.inputs import open_audio
    from asr_runtime.audio.level import levelled
    from asr_runtime.audio.segmenter import Segmenter
    from asr_runtime.audio.spans import SpanCutter
    from asr_runtime.audio.voice import VoiceDetector
    from asr_runtime.tensors import SAMPLE_RATE

    segmenter = Segmenter(SpanCutter(CHECKED_SECONDS, pause=None), VoiceDetector())
    with open_audio(path, SAMPLE_RATE, say) as source:
        spans = (span for block in source.blocks for span in segmenter.feed(block))
        first = next(spans, None) or next(iter(segmenter.finish()), None)
    if first is None:
        raise AudioError(f"no speech was found in {path}; give --audio a recording of some")
    return levelled(first)
