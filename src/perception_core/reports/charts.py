"""Charts for reports."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from perception_core.reports.page import Picture

_TIME = "time (s)"


def timeline_chart(
    caption: str,
    times: Sequence[float],
    rows: Mapping[str, Sequence[str]],
    legend: Mapping[str, str],
    axis: str = _TIME,
) -> Picture:
    """One bar for each row, coloured by its label at each time. `legend` describes every label but the empty one."""
    figure, axes = _figure(1.5 + 0.4 * len(rows), axis)
    palette = colormaps["Set3"]
    colours = {label: palette(index % palette.N) for index, label in enumerate(legend)}
    edges = [*times, times[-1] + ((times[-1] - times[0]) / len(times) or 1)]
    for row, labels in enumerate(rows.values()):
        spans = defaultdict(list)
        for label, run in groupby(range(len(labels)), labels.__getitem__):
            frames = list(run)
            start, end = edges[frames[0]], edges[frames[-1] + 1]
            spans[label].append((start, end - start))
            if end - start > 0.006 * (len(label) + 3) * (edges[-1] - edges[0]):
                axes.text((start + end) / 2, row, label, ha="center", va="center")
        for label in filter(None, spans):
            axes.broken_barh(spans[label], (row - 0.4, 0.8), facecolor=colours[label])
    axes.set(yticks=range(len(rows)), yticklabels=list(rows), xlim=(edges[0], edges[-1]))
    axes.invert_yaxis()
    shown = [label for label in legend if any(label in labels for labels in rows.values())]
    patches = [Patch(color=colours[label], label=f"{label}: {legend[label]}") for label in shown]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return _picture(caption, figure)


def line_chart(
    caption: str, quantity: str, lines: Mapping[str, tuple[Sequence[float], Sequence[float]]], target: float
) -> Picture:
    """Each line is times and values; NaN leaves a gap."""
    figure, axes = _figure(height=3.2)
    axes.axhline(target, color="grey", linestyle="--", linewidth=1, label="target")
    for name, (times, values) in lines.items():
        axes.plot(times, values, label=name, linewidth=1.4)
    axes.set_ylabel(quantity)
    axes.legend(frameon=False, loc="lower right")
    return _picture(caption, figure)


def confusion_chart(caption: str, classes: Sequence[str], counts: Sequence[Sequence[int]]) -> Picture:
    """`counts` has a row for each true class. Cells are shaded by their share of the row; empty rows are left out."""
    present = [index for index, row in enumerate(counts) if any(row)]
    shown = np.array(counts)[present]
    shares = shown / shown.sum(axis=1, keepdims=True)
    figure, axes = _figure(1 + 0.4 * len(present), "read as")
    axes.pcolormesh(
        np.arange(len(classes) + 1) - 0.5, np.arange(len(present) + 1) - 0.5, shares, cmap="Blues", clim=(0, 1)
    )
    for row, column in np.argwhere(shown):
        ink = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(shown[row, column]), ha="center", va="center", color=ink)
    axes.set(xticks=range(len(classes)), xticklabels=classes, ylabel="label", ylim=(len(present) - 0.5, -0.5))
    axes.set(yticks=range(len(present)), yticklabels=[classes[index] for index in present])
    return _picture(caption, figure)


def _figure(height: float, axis: str = _TIME) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(10, height), layout="constrained")
    axes = figure.subplots()
    axes.set_xlabel(axis)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _picture(caption: str, figure: Figure) -> Picture:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return Picture(caption, "image/svg+xml", drawing.getvalue())
