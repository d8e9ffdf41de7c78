"""Error rate against speed for our models and the peers, in one run: the README's chart."""

import argparse
import statistics
from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import corpus, peers
from benchmarks.speed import Result, race

RUNTIMES = {
    "auto": ["asr-runtime-no-flags"],
    "parakeet": ["asr-runtime", "onnx-asr"],
    "whisper-small": ["asr-runtime"],
    "whisper-base": ["asr-runtime", "openvino", "faster-whisper"],
    "moonshine-tiny": ["asr-runtime"],
}
LABELS = {"openvino": "OpenVINO GenAI"}
OURS, THEIRS = "#1769aa", "#7d8791"


def draw(results: Mapping[str, Result], path: Path) -> None:
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fixed"}
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for name, result in results.items():
        runtime, model = name.split()
        point = (statistics.median(result.speeds), result.word_error_rate)
        is_ours = runtime.startswith("asr-runtime")
        colour, weight = (OURS, "bold") if is_ours else (THEIRS, "normal")
        axes.scatter(*point, color=colour, s=60, label="asr-runtime" if is_ours else "Peers")
        model = "auto (the default)" if model == "auto" else model
        text = model if is_ours else f"{model}, {LABELS.get(runtime, runtime)}"
        is_above = (is_ours and "auto" not in model) or name == "faster-whisper whisper-base"
        place = {"xytext": (-6, 8 if is_above else -17), "textcoords": "offset points"}
        axes.annotate(text, point, color=colour, fontweight=weight, **place)
    legend = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.legend(legend.values(), legend, frameon=False, loc="lower right")
    axes.set_xlabel("Times real time on 2 cores (further right is faster)")
    axes.set_ylabel("Word error rate, % (lower is better)")
    axes.margins(0.18)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--without", nargs="*", default=[], metavar="PEER")
    parser.add_argument("--chart", type=Path, metavar="SVG")
    parser.set_defaults(model="each model", threads=2, beam_size=1)
    flags = parser.parse_args()
    setups = {
        f"{runtime} {model}": peers.set_up(runtime, model, None)
        for model, runtimes in RUNTIMES.items()
        for runtime in runtimes
        if runtime not in flags.without
    }
    # It makes the default load all that English needs, as the others have.
    doubted = corpus.read(corpus.speech_folder() / "reported-more/four-words-de.flac")
    results = race(setups, corpus.utterances("other")[:: flags.every], flags, doubted)
    print(corpus.machine())
    if flags.chart:
        draw(results, flags.chart)


if __name__ == "__main__":
    main()
