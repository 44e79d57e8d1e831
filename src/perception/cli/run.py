"""`perception run NAME [ARGUMENT:=VALUE ...]`."""

import argparse
import signal
import time

from perception.graphs.nodes import GRAPHS, graph_nodes
from perception_core.errors import InputError


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=lambda name: name.removesuffix(".launch.py"), choices=GRAPHS)
    parser.add_argument("settings", nargs="*", metavar="ARGUMENT:=VALUE", help="as for the launch file")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from perception.environment.ros import ros_environment
    from perception.graphs.processes import RunningGraph

    if malformed := [word for word in arguments.settings if ":=" not in word]:
        raise InputError(f"{malformed[0]!r} is not of the form ARGUMENT:=VALUE, such as camera:=realsense")
    specs = graph_nodes(arguments.name, dict(word.split(":=", 1) for word in arguments.settings))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with RunningGraph(specs, ros_environment()) as graph:
        while True:
            graph.require_alive()
            time.sleep(0.2)
