"""An evaluation as a web page and as JSON."""

import json
from pathlib import Path
from typing import Any

from perception_core.cloth.states import DESCRIPTIONS
from perception_core.files import write_bytes
from perception_core.reports import page
from perception_core.reports.charts import confusion_chart, timeline_chart
from perception_core.reports.page import Picture, Section, Table

_MOST_TIMELINES, _MOST_TRANSITIONS = 20, 200
_ROWS = {"truth": "label", "state": "output", "unfiltered": "unfiltered"}


def write_report(folder: Path, scores: dict[str, Any], data: Path) -> Path:
    """Write scores.json and report.html for what `evaluation.score` returned, and return the page's path."""
    write_bytes(folder / "scores.json", json.dumps(scores, indent=1).encode())
    sections = [_accuracy(scores), *([_over_time(scores)] if scores["timelines"] else [])]
    page.write_report(path := folder / "report.html", "Cloth states", f"Scored on {data}.", sections)
    return path


def _accuracy(scores: dict[str, Any]) -> Section:
    shares = {
        "Frames right": "accuracy",
        "Mean over states": "mean_over_states",
        "Without the filter": "unfiltered_accuracy",
        "Calibration error": "calibration_error",
    }
    rows = [
        (state, DESCRIPTIONS[state], row["frames"], f"{row['accuracy']:.1%}") for state, row in scores["states"].items()
    ]
    return Section(
        "Accuracy",
        None,
        "A reading of unknown is wrong unless the label is unknown too.",
        {name: f"{scores[key]:.1%}" for name, key in shares.items()} | {"Frames": str(scores["frames"])},
        [confusion_chart("Frames of each label, by the state that was read", scores["classes"], scores["confusion"])],
        tables=[Table(("State", "Meaning", "Frames", "Right"), rows)],
    )


def _over_time(scores: dict[str, Any]) -> Section:
    timelines, transitions = scores["timelines"], scores["transitions"]
    summary = "A delay runs from a labelled change until the output shows the new state and keeps it."
    if len(timelines) > _MOST_TIMELINES or len(transitions) > _MOST_TRANSITIONS:
        summary += (
            f" The first {_MOST_TIMELINES} recordings and {_MOST_TRANSITIONS} changes are shown; scores.json has all."
        )
    if not transitions:
        summary += " No two spans of different states touch, so no delay can be measured."
    figures = {"Labelled changes": str(len(transitions)), "Missed": str(scores["missed_transitions"])}
    if scores["median_delay_frames"] is not None:
        figures |= {
            f"{kind.title()} delay": f"{scores[f'{kind}_delay_frames']:g} frames" for kind in ("median", "longest")
        }
    rows = [
        (
            change["source"],
            change["frame"],
            f"{change['from']} to {change['to']}",
            "missed" if change["delay_frames"] is None else change["delay_frames"],
        )
        for change in transitions[:_MOST_TRANSITIONS]
    ]
    table = Table(("Recording", "Frame", "Change", "Delay in frames"), rows)
    charts = [_timeline(timeline) for timeline in timelines[:_MOST_TIMELINES] if timeline["state"]]
    return Section("Over time", None, summary, figures, charts, tables=[table] if rows else [])


def _timeline(timeline: dict[str, Any]) -> Picture:
    frames = range(timeline["state"][-1]["last_frame"] + 1)
    rows = {name: [""] * len(frames) for name in _ROWS.values()}
    for key, name in _ROWS.items():
        for run in timeline[key]:
            first, end = run["first_frame"], run["last_frame"] + 1
            rows[name][first:end] = [run["state"]] * (end - first)
    return timeline_chart(timeline["source"], frames, rows, DESCRIPTIONS, axis="frame")
