"""Watch a simulated cloth being laid down and folded."""

from dataclasses import replace
from itertools import groupby

from perception_interfaces.msg import ClothState

from perception.demos.stage import START_SECONDS, DemoResult, narrate, nearest, simulated
from perception.ros.convert import NANOSECONDS, to_nanoseconds
from perception_core.cloth.states import DESCRIPTIONS
from perception_core.reports.charts import timeline_chart
from perception_core.reports.page import Section


def run(seed: int) -> DemoResult:
    seen: dict[int, str] = {}

    def note(message: ClothState) -> None:
        stamp = to_nanoseconds(message.header.stamp)
        if not seen or message.state != next(reversed(seen.values())):
            narrate(f"  {stamp / NANOSECONDS:5.1f} s  /cloth/state  {message.state:3}  {message.description}")
        seen[stamp] = message.state

    with simulated("cloth_monitor", seed=seed) as stage:
        stage.probe.collect(ClothState, "/cloth/state", note)
        overlays = stage.collect_pictures("/cloth/overlay")
        stage.probe.wait_for(lambda: seen and overlays, "the first cloth state", START_SECONDS)
        # The scenario loops, so one whole round is scored, wherever in it the monitor joined.
        round_ns = next(iter(stage.truth().values()))["duration"] * NANOSECONDS
        end = next(iter(seen)) + round_ns
        stage.probe.wait_for(lambda: next(reversed(seen)) >= end, "the end of the scenario", START_SECONDS)
        logged = stage.truth()

    in_order = sorted((stamp for stamp in seen if stamp < end), key=lambda stamp: stamp % round_ns)
    seconds = {stamp: stamp % round_ns / NANOSECONDS for stamp in in_order}
    truth = {stamp: logged[stamp]["state"] for stamp in in_order}
    accuracy = sum(seen[stamp] == state for stamp, state in truth.items()) / len(truth)
    frames, named = [], []
    for state, span in groupby(truth, truth.__getitem__):
        stamps = list(span)
        named.append(any(seen[stamp] == state for stamp in stamps))
        stamp, picture = nearest([each for each in overlays if each[0] in truth], stamps[len(stamps) // 2])
        caption = f"{seconds[stamp]:.1f} s: truly {truth[stamp]}, {DESCRIPTIONS[truth[stamp]]}"
        frames.append(replace(picture, caption=caption))
    rows = {"truth": list(truth.values()), "monitor": [seen[stamp] for stamp in truth]}
    times = list(seconds.values())
    stages = f"{sum(named)} of {len(named)}"
    section = Section(
        title="Cloth monitor",
        success=all(named) and accuracy > 0.5,
        summary="A cloth that the network never saw in training is laid down and folded. The monitor names its state "
        "from the camera alone. The demo passes when it names every stage while that lasts, and most frames "
        "are right.",
        figures={"Stages named": stages, "Frames right": f"{accuracy:.1%}", "Frames": str(len(truth))},
        charts=[timeline_chart("/cloth/state against the simulator's true state", times, rows, DESCRIPTIONS)],
        frames=frames,
    )
    return DemoResult(
        section, f"{stages} stages named, {accuracy:.1%} of {len(truth)} frames right", {"accuracy": accuracy}
    )
