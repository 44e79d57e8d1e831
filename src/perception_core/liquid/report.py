"""An evaluation as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

from perception_core.liquid.evaluation import Score, by_band
from perception_core.reports.page import Section, Table, write_report

_SHOWN = 24
_HEADINGS = ("Fill", "Pictures", "IoU", "RMSE (%)", "Mean error (%)", "Misses", "Trusted")


def write_evaluation(path: Path, data: Path, scores: Sequence[Score]) -> None:
    rows = [[band, *map(_cell, figures.values())] for band, figures in by_band(scores).items()]
    worst = sorted(scores, key=lambda score: (score.answered, -abs(score.error), score.iou or 0))
    explanation = (
        "Low, medium and high are thirds of the cup. Errors are in percent of its height, and positive for a reading "
        "that is too high. A miss counts as a reading of empty."
    )
    sections = [
        Section("By fill level", None, explanation, tables=[Table(_HEADINGS, rows)]),
        Section(
            "Overlays",
            None,
            "The worst first. The model's mask is blue, and the label is magenta.",
            frames=[score.overlay for score in worst[:_SHOWN]],
        ),
    ]
    write_report(path, "Liquid level evaluation", f"The labelled pictures of {data}.", sections)


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
