"""Pictures of an evaluation or a comparison."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from maskwatch.core.boxes import Floats
from maskwatch.lab.precision import RECALLS


def plot_curves(curves: dict[str, Floats], path: Path) -> None:
    figure = Figure((6.4, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(RECALLS, curve, "k--" if name == "face" else "-", label=f"{name}: AP50 {100 * curve.mean():.1f}")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02), title="Precision and recall at IoU 0.5")
    axes.grid(alpha=0.3)
    if curves:
        axes.legend(loc="lower left")
    figure.savefig(path, dpi=130)


def plot_confusion(confusion: dict[str, dict[str, int]], path: Path) -> None:
    tally = np.array([list(row.values()) for row in confusion.values()])
    shares = tally / np.maximum(tally.sum(1, keepdims=True), 1)
    figure = Figure((6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (y, x), share in np.ndenumerate(shares):
        axes.text(
            x, y, f"{tally[y, x]}\n{share:.0%}", ha="center", va="center", color="white" if share > 0.55 else "black"
        )
    axes.set_xticks(range(tally.shape[1]), list(next(iter(confusion.values()))))
    axes.set_yticks(range(len(tally)), list(confusion))
    axes.set(xlabel="Reported", ylabel="Labelled", title="Faces, and their share of each row")
    figure.savefig(path, dpi=130)


MEASURES = {
    "errors": "Errors per 100 faces",
    "mask_or_not": "Mask or not, % right",
    "mean_ms": "Mean ms a photo",
    "size_mb": "Files, MB",
    "memory_mb": "Memory, MB",
}


def plot_comparison(rows: list[dict[str, Any]], path: Path) -> None:
    """A panel for each measure, with a bar for each row. A model keeps one colour."""
    shown = [key for key in MEASURES if rows[0].get(key) is not None]
    models = list(dict.fromkeys(row["model"] for row in rows))
    colours = [f"C{models.index(row['model'])}" for row in rows]
    figure = Figure((2.6 + 2.3 * len(shown), 1 + 0.5 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(shown), sharey=True)
    for axes, key in zip(panels, shown, strict=True):
        axes.bar_label(axes.barh(range(len(rows)), [row[key] for row in rows], 0.7, color=colours), padding=3)
        axes.set(title=MEASURES[key], xticks=[], xmargin=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    names = ["{model}\n{precision} on {runtime}".format_map(row) for row in rows]
    panels[0].set_yticks(range(len(rows)), names, parse_math=False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=130)
