"""Pour water into a simulated glass, to half its height."""

import math
from dataclasses import replace

import numpy as np
from perception_interfaces.action import Pour
from perception_interfaces.msg import LiquidLevel

from perception.demos.stage import START_SECONDS, DemoResult, narrate, nearest, simulated
from perception.ros.convert import NANOSECONDS, to_seconds
from perception_core.liquid.pouring.skill import TOLERANCE
from perception_core.outcome import Code
from perception_core.reports.charts import line_chart
from perception_core.reports.page import Section

TARGET = 0.5
_PICTURES = 6


def run(seed: int) -> DemoResult:
    told: set[tuple[str, str]] = set()

    def note(feedback: Pour.Feedback) -> None:
        if (step := (feedback.phase, f"{feedback.fill:.1f}")) not in told:
            told.add(step)
            fill = "    -" if math.isnan(feedback.fill) else f"{feedback.fill:.3f}"
            narrate(f"  /pour  {feedback.phase:9}  fill {fill}  tilt {math.degrees(feedback.tilt):2.0f} degrees")

    with simulated("pour", seed=seed) as stage:
        probe = stage.probe
        levels = probe.collect(LiquidLevel, "/liquid/level", lambda level: (to_seconds(level.header.stamp), level.fill))
        overlays = stage.collect_pictures("/liquid/overlay")
        probe.wait_for(lambda: levels and overlays, "the first level", START_SECONDS)
        goal = probe.send_goal(Pour, "/pour", Pour.Goal(target_fill=TARGET), note)
        result = probe.result(goal.ended, "the end of the pour", START_SECONDS).result
        truth = stage.truth()

    times, fills = np.array(list(truth)) / NANOSECONDS, np.array([row["fill"] for row in truth.values()])
    error, spilled = float(fills[-1] - TARGET), 1e6 * next(reversed(truth.values()))["spilled"]
    # Evenly spread over the rise, and the last when the water has settled.
    moments = np.array(list(truth))[np.searchsorted(fills, np.linspace(0, fills[-1], _PICTURES)[:-1])]
    frames = [
        replace(picture, caption=f"{stamp / NANOSECONDS:.1f} s: truly {truth[stamp]['fill']:.3f} full")
        for stamp, picture in [*(nearest(overlays, moment) for moment in moments), overlays[-1]]
    ]
    measured = ([time for time, _ in levels], [fill for _, fill in levels])
    lines = {"camera (/liquid/level)": measured, "truth": (times.tolist(), fills.tolist())}
    section = Section(
        title="Pouring",
        success=result.code == Code.SUCCESS and abs(error) <= TOLERANCE and spilled == 0,
        summary="The arm tilts a beaker of clear water over a glass that the network never saw in training, and "
        f"stops by sight. The demo passes when the true level ends within {TOLERANCE:.0%} of the glass's height of "
        f"the target, with nothing spilled. /pour said: {result.message}.",
        figures={
            "Result": result.code,
            "Target": f"{TARGET:.3f}",
            "True fill": f"{fills[-1]:.3f}",
            "Error": f"{error:+.1%} of the height",
            "Spilled": f"{spilled:.1f} ml",
        },
        charts=[line_chart("Fill against time", "fill", lines, TARGET)],
        frames=frames,
    )
    line = f"{result.code}, true fill {fills[-1]:.3f} for a target of {TARGET}"
    return DemoResult(section, line, {"true_fill": fills[-1], "error_percent": 100 * error, "spilled_ml": spilled})
