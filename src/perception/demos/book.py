"""Learn from one simulated demonstration, then open a different book."""

import tempfile
from dataclasses import replace
from typing import Any

import numpy as np
from perception_interfaces.action import ExecuteConstrainedTask, LearnConstrainedTask

from perception.demos.stage import START_SECONDS, DemoResult, narrate, nearest, simulated
from perception.ros.convert import NANOSECONDS
from perception_core.errors import PerceptionError
from perception_core.outcome import Code
from perception_core.reports.charts import line_chart
from perception_core.reports.page import Section
from perception_sim.articulated.trial import MOST_SHIFT, OPEN_ANGLE


def run(seed: int) -> DemoResult:
    told: list[str] = []

    def note(action: str, phase: str) -> None:
        if told[-1:] != [phase]:
            told.append(phase)
            narrate(f"  {action}  {phase}")

    with tempfile.TemporaryDirectory() as tasks, simulated("open_book", seed=seed, tasks=tasks) as stage:
        probe, lessons = stage.probe, stage.collect_pictures("/constrained_task/lesson")
        overlays = stage.collect_pictures("/constrained_task/overlay")
        probe.wait_for(lambda: overlays, "the first frame", START_SECONDS)

        def ask(kind: Any, name: str) -> Any:
            goal = probe.send_goal(kind, name, kind.Goal(task="book"), lambda feedback: note(name, feedback.phase))
            return probe.result(goal.ended, f"the end of {name}", START_SECONDS).result

        learned = ask(LearnConstrainedTask, "/learn_constrained_task")
        if learned.code != Code.SUCCESS:
            raise PerceptionError(f"learning ended with {learned.code}: {learned.message}")
        probe.wait_for(lambda: lessons and any(row["object"] for row in stage.truth().values()), "the second book")
        result = ask(ExecuteConstrainedTask, "/execute_constrained_task")
        count = len(overlays)
        probe.wait_for(lambda: len(overlays) > count + 2, "the last frame")
        truth = stage.truth()

    shown, second = ({stamp: row for stamp, row in truth.items() if row["object"] == number} for number in (0, 1))
    stamps, angles = np.array(list(second)), np.degrees([row["opening"] for row in second.values()])
    held = max((row["opening"] for row in second.values() if row["held"]), default=0.0)
    shift = max(row["shift"] for row in second.values())
    moments = stamps[np.maximum.accumulate(angles).searchsorted(np.linspace(0.02, 0.98, 4) * np.degrees(held))]
    frames = [
        replace(picture, caption=f"{stamp / NANOSECONDS:.1f} s: truly {np.degrees(truth[stamp]['opening']):.0f}° open")
        for stamp, picture in [*(nearest(overlays, moment) for moment in moments), overlays[-1]]
    ]
    firsts = (next(iter(rows.values())) for rows in (shown, second))
    sizes = [f"{100 * row['width']:.0f} x {100 * row['height']:.0f} cm" for row in firsts]
    section = Section(
        title="Opening a book",
        success=result.code == Code.SUCCESS and min(held, np.radians(angles[-1])) > OPEN_ANGLE and shift < MOST_SHIFT,
        summary="A person opens one book once. The arm then opens another, of a different size and pose, which lies "
        "loose on the table, by pinching a tab on its cover. The demo passes when the cover goes past 120° in the "
        f"fingers and stays there, with the book moved by under {100 * MOST_SHIFT:.0f} cm. "
        f"Learned: {learned.message}. /execute_constrained_task said: {result.message}.",
        figures={
            "Result": result.code,
            "Book shown": sizes[0],
            "Book opened": sizes[1],
            "Opened in the fingers": f"{np.degrees(held):.0f}°",
            "Book moved": f"{1000 * shift:.1f} mm",
        },
        charts=[
            line_chart(
                "The cover's angle", "degrees", {"truth": ((stamps / NANOSECONDS).tolist(), angles.tolist())}, 120
            )
        ],
        frames=[replace(lessons[-1][1], caption="The demonstration: outline, marker's track and fitted axis"), *frames],
    )
    line = f"{result.code}, a {sizes[1]} book truly {np.degrees(held):.0f} degrees open in the fingers"
    return DemoResult(section, line, {"opened_degrees": float(np.degrees(held)), "shift_mm": 1000 * shift})
