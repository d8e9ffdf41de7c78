"""Draws the README's chart."""

import statistics
from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

LABELS = {"openvino": "OpenVINO GenAI", "faster-whisper-batched": "faster-whisper, batched"}
OURS, THEIRS = "#1769aa", "#b4bcc4"


def draw(speeds: Mapping[str, Mapping[str, list[float]]], title: str, path: Path) -> None:
    """One panel for each workload. A bar is the median run, and its whisker spans them all."""
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fixed"}
    figure = Figure(figsize=(9, 2.7), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    panels = figure.subplots(1, len(speeds), sharex=True, squeeze=False)[0]
    for panel, (workload, runs) in zip(panels, speeds.items(), strict=True):
        for name in sorted(runs, key=lambda name: statistics.median(runs[name])):
            low, middle, high = min(runs[name]), statistics.median(runs[name]), max(runs[name])
            bar = panel.barh(
                LABELS.get(name, name),
                middle,
                xerr=[[middle - low], [high - middle]],
                color=OURS if name.startswith("asr-runtime") else THEIRS,
            )
            panel.bar_label(bar, fmt="%.1f", padding=4)
        panel.set_title(workload)
        panel.margins(x=0.15)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0, labelbottom=False)
    figure.savefig(path, metadata={"Date": None})
