"""Feed a camera node 30 frames a second over DDS, and measure what comes out and the memory that it takes."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from perception.environment.ros import ros_environment
from perception_core.errors import PerceptionError

_RATE, _FRAMES = 30, 300


def measure_node(node: str, message: str, topic: str, frame: np.ndarray, model: Path) -> dict[str, float]:
    """`node` answers each frame with a `message` on `topic`. The feeding runs in a child, which can import ROS."""
    with tempfile.TemporaryDirectory() as scratch:
        np.save(picture := Path(scratch) / "frame.npy", frame)
        command = [sys.executable, "-m", __name__, node, message, topic, str(picture), str(model)]
        child = subprocess.run(command, env=ros_environment(isolated=True), stdout=subprocess.PIPE, check=False)
    if child.returncode:
        raise PerceptionError(f"{node} could not be measured; see above")
    return dict(json.loads(child.stdout.splitlines()[-1]))


def _feed(node: str, message: str, topic: str, picture: str, model: str) -> dict[str, float]:
    import os

    import perception_interfaces.msg
    from sensor_msgs.msg import Image
    from std_msgs.msg import Header

    from perception.graphs.nodes import NodeSpec
    from perception.graphs.processes import RunningGraph
    from perception.ros.convert import image_message, time_message, to_nanoseconds
    from perception.ros.probe import Probe

    image = image_message(np.load(picture), Header())
    spec = NodeSpec(node, {"image_topic": "image", "model": model})
    with RunningGraph([spec], os.environ) as graph, Probe(graph.require_alive) as probe:
        publisher, sent = probe.node.create_publisher(Image, "image", 1), []

        def send() -> None:
            sent.append(time.monotonic_ns())
            image.header.stamp = time_message(sent[-1])
            publisher.publish(image)

        kind = getattr(perception_interfaces.msg, message)
        answers = probe.collect(kind, topic, lambda answer: (to_nanoseconds(answer.header.stamp), time.monotonic_ns()))
        probe.node.create_timer(1 / _RATE, send)
        probe.wait_for(lambda: len(answers) > _RATE, f"{node} to answer")
        first = len(sent)
        probe.wait_for(lambda: len(sent) > first + _FRAMES + _RATE // 2, "the last frame")
        status = Path(f"/proc/{graph.processes[node].pid}/status").read_text()
    start, end = sent[first], sent[first + _FRAMES]
    latencies = [(arrived - stamp) / 1e6 for stamp, arrived in answers if start <= stamp < end]
    return {
        "node_hz": len(latencies) * 1e9 / (end - start),
        "node_latency_ms": statistics.median(latencies),
        "node_megabytes": int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6,
    }


if __name__ == "__main__":
    print(json.dumps(_feed(*sys.argv[1:])))
