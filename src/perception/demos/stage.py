"""What every demo needs: a private simulated graph, a probe on it, and the simulator's truth."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image

from perception.environment.ros import ros_environment
from perception.graphs.nodes import graph_nodes
from perception.graphs.processes import RunningGraph
from perception.ros.convert import to_nanoseconds
from perception.ros.node import ERROR
from perception.ros.probe import Probe
from perception_core.camera.decode import decode_color
from perception_core.errors import PerceptionError
from perception_core.reports.page import Picture, Section

START_SECONDS = 300.0


@dataclass(frozen=True)
class DemoResult:
    section: Section
    result: str
    """One line for the terminal."""
    metrics: dict[str, float]


@dataclass(frozen=True)
class Stage:
    probe: Probe
    graph: RunningGraph
    truth_log: Path

    def truth(self) -> dict[int, dict[str, Any]]:
        """The simulator's state at each frame so far, by the frame's stamp in nanoseconds."""
        whole_lines = self.truth_log.read_text().split("\n")[:-1]
        return {row["stamp_ns"]: row for row in map(json.loads, whole_lines)}

    def collect_pictures(self, topic: str) -> list[tuple[int, Picture]]:
        def compress(image: Image) -> tuple[int, Picture]:
            return to_nanoseconds(image.header.stamp), Picture.of_frame("", decode_color(image))

        return self.probe.collect(Image, topic, compress)


@contextmanager
def simulated(graph_name: str, **arguments: object) -> Iterator[Stage]:
    """Run a graph on loopback, in a DDS domain of its own. This process must be in that environment already."""
    with tempfile.TemporaryDirectory() as scratch:
        truth_log = Path(scratch) / "truth.jsonl"
        given = {name: str(value) for name, value in {**arguments, "truth_log": truth_log}.items()}
        specs = graph_nodes(graph_name, given)
        with RunningGraph(specs, ros_environment(isolated=True)) as graph, Probe() as probe:

            def check() -> None:
                graph.require_alive()
                for name, status in probe.health.items():
                    if status.level == ERROR and any(item.key == "failed" for item in status.values):
                        raise PerceptionError(f"{name} could not start: {status.message}")

            probe.check = check
            yield Stage(probe, graph, truth_log)


def nearest(pictures: list[tuple[int, Picture]], stamp: float) -> tuple[int, Picture]:
    return min(pictures, key=lambda stamped: abs(stamped[0] - stamp))


def narrate(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
