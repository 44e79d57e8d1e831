"""Charts for reports."""

import io
from collections.abc import Mapping, Sequence
from itertools import groupby

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from perception_core.reports.page import Picture


def timeline_chart(
    caption: str, times: Sequence[float], rows: Mapping[str, Sequence[str]], legend: Mapping[str, str]
) -> Picture:
    """One bar for each row, coloured by its label at each time. `legend` describes every possible label."""
    figure, axes = _figure(height=2.3)
    palette = colormaps["Set3"]
    colours = {label: palette(index % palette.N) for index, label in enumerate(legend)}
    edges = [*times, times[-1] + (times[-1] - times[0]) / len(times)]
    for row, labels in enumerate(rows.values()):
        for label, run in groupby(range(len(labels)), labels.__getitem__):
            frames = list(run)
            start, end = edges[frames[0]], edges[frames[-1] + 1]
            axes.barh(row, end - start, left=start, height=0.8, color=colours[label])
            if end - start > 0.03 * (edges[-1] - edges[0]):
                axes.text((start + end) / 2, row, label, ha="center", va="center")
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


def _figure(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(10, height), layout="constrained")
    axes = figure.subplots()
    axes.set_xlabel("time (s)")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _picture(caption: str, figure: Figure) -> Picture:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return Picture(caption, "image/svg+xml", drawing.getvalue())
