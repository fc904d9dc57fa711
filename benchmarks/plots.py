"""The plots that docs/ shows."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.measure import QUICK


def subplots(count):
    figure = Figure(figsize=(5.2 if count == 1 else 4.2 * count, 3.4), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def save(figure, name):
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    if not QUICK:
        figure.savefig(Path(__file__).parents[1] / "docs" / "images" / f"{name}.png", dpi=110)
