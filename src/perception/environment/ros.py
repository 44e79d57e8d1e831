"""Put a process where it can import rclpy and our interfaces, on the embedded ROS 2 or a sourced one."""

import os
import sys

from perception.environment.dds import dds_variables, holds_domain, isolate
from perception.environment.installation import ros_prefix, with_ros_libraries, with_workspace
from perception.environment.interfaces import interface_prefixes
from perception_core.errors import PerceptionError

__all__ = ["dds_variables", "enter_ros_environment", "ros_environment"]

_PREPARED_FOR = "PERCEPTION_ROS_ENVIRONMENT"


def ros_environment(isolated: bool = False) -> dict[str, str]:
    """The whole environment for a child process that runs nodes. Builds the interfaces on first need.

    With `isolated`, DDS stays on loopback, in a domain that this process holds until it ends: all the
    environments that one process asks for share that domain.
    """
    environment = with_ros_libraries(dict(os.environ), ros_prefix())
    for prefix in interface_prefixes(environment):
        environment = with_workspace(environment, prefix)
    environment[_PREPARED_FOR] = sys.prefix
    return isolate(environment) if isolated else environment | dds_variables()


def enter_ros_environment(isolated: bool = False) -> None:
    """Start this program again inside `ros_environment(isolated)`, or return at once if it is inside already.

    The dynamic loader reads LD_LIBRARY_PATH only when a process starts, so editing os.environ would not do.
    Call this before anything that must not happen twice.
    """
    if os.environ.get(_PREPARED_FOR) == sys.prefix and (holds_domain() or not isolated):
        return
    if sys.argv[0] in ("", "-"):
        raise PerceptionError("A program on standard input cannot be restarted with ROS; save it to a file first.")
    environment = ros_environment(isolated)
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
