"""A graph as child processes, where `ros2 launch` is absent."""

import ctypes
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Self

import yaml

from perception.graphs.nodes import NodeSpec
from perception_core.errors import InputError, PerceptionError

_SHUTDOWN_SECONDS = 15
_PR_SET_PDEATHSIG = 1


def node_command(spec: NodeSpec) -> list[str]:
    if spec.package == "perception":
        program = [sys.executable, "-m", f"perception.nodes.{spec.executable}"]
    elif found := shutil.which(spec.executable):
        program = [found]
    else:
        raise InputError(f"{spec.executable} is not installed; it comes with ROS 2, so source that or leave it out")
    options = ["-r", f"__ns:={spec.namespace}"]
    for old, new in spec.remappings.items():
        options += ["-r", f"{old}:={new}"]
    for name, value in spec.parameters.items():
        # ROS reads each value as YAML, where unquoted text could turn into a number or a list.
        quoted = yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1 << 20).strip()
        options += ["-p", f"{name}:={quoted if isinstance(value, str) else value}"]
    return [*program, *spec.arguments, "--ros-args", *options]


class RunningGraph:
    """Starts the nodes, and on leaving the block stops them last to first: skills need their drivers to end safely."""

    def __init__(self, specs: Sequence[NodeSpec], environment: Mapping[str, str]) -> None:
        self._commands = {spec.executable: node_command(spec) for spec in specs}
        self._environment = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] [{name}] {message}", **environment}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        prctl = ctypes.CDLL(None).prctl
        for name, command in self._commands.items():
            self.processes[name] = subprocess.Popen(
                command,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                # Ctrl-C reaches this process alone, which sets the order. If it is killed, the nodes stop too.
                start_new_session=True,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGINT),  # noqa: PLW1509
            )
        return self

    def __exit__(self, *_: object) -> None:
        # A second Ctrl-C must not cut short a skill that is making the arm safe.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        for process in reversed(self.processes.values()):
            process.send_signal(signal.SIGINT)
            try:
                process.wait(_SHUTDOWN_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        signal.signal(signal.SIGINT, interrupt)

    def require_alive(self) -> None:
        for name, process in self.processes.items():
            # Closing RViz's window ends nothing else.
            if (status := process.poll()) is not None and name != "rviz2":
                raise (InputError if status == 2 else PerceptionError)(f"{name} exited with status {status}; see above")
