"""Draws error rate against speed, for our models and the peers."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.tables.speed import OURS, Point

BLUE, GREY = "#1769aa", "#7d8791"


def draw(points: Sequence[Point], path: Path) -> None:
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fixed"}
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for point in points:
        is_ours, at = point.runtime == OURS, (point.speed, point.errors)
        colour, weight = (BLUE, "bold") if is_ours else (GREY, "normal")
        axes.scatter(*at, color=colour, s=60, label=OURS if is_ours else "Peers")
        text = point.model if is_ours else f"{point.model}, {point.runtime}"
        is_below = _nearest(point, points).errors > point.errors
        place = {"xytext": (-6, -17 if is_below else 8), "textcoords": "offset points"}
        axes.annotate(text, at, color=colour, fontweight=weight, **place)
    legend = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.legend(legend.values(), legend, frameon=False, loc="lower right")
    axes.set_xlabel("Times real time (further right is faster)")
    axes.set_ylabel("Word error rate, % (lower is better)")
    axes.margins(0.18)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def _nearest(point: Point, points: Sequence[Point]) -> Point:
    """The one that its label is likeliest to cover. Labels are wide, so speed counts for little."""
    width, height = 5 * max(each.speed for each in points), max(each.errors for each in points)
    return min(
        (each for each in points if each != point),
        key=lambda to: abs(to.speed - point.speed) / width + abs(to.errors - point.errors) / height,
    )
