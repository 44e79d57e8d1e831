"""Which ROS 2 this Python has, and the search paths that it and a workspace need."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from perception_core.errors import PerceptionError

SITE_PACKAGES = Path("lib", f"python{sysconfig.get_python_version()}", "site-packages")


def ros_prefix() -> Path:
    """Where the ROS 2 that `import rclpy` would load is installed: this venv, or a sourced one."""
    spec = find_spec("rclpy")
    if spec is None or spec.origin is None:
        raise PerceptionError(
            "No ROS 2 found: source one (source /opt/ros/jazzy/setup.bash), or run `make setup` for the embedded one."
        )
    prefix = Path(spec.origin).parents[len(SITE_PACKAGES.parts) + 1]
    if _wheel_libraries() and not prefix.samefile(sys.prefix):
        raise PerceptionError(
            f"The ROS 2 in {prefix} is sourced, but {sys.prefix} holds the embedded one, and they cannot be mixed: "
            "run `make setup` in this shell, or use a shell with nothing sourced."
        )
    return prefix


def with_ros_libraries(environment: dict[str, str], prefix: Path) -> dict[str, str]:
    """Add what the wheels need in place of a setup.bash. A sourced ROS 2 has done this itself."""
    if not (libraries := _wheel_libraries()):
        return environment
    return environment | {
        "LD_LIBRARY_PATH": _join(search_path(environment, "LD_LIBRARY_PATH"), [prefix / "lib", *libraries]),
        "AMENT_PREFIX_PATH": _join(search_path(environment, "AMENT_PREFIX_PATH"), [prefix]),
        # Otherwise the wheels' .pth file starts each child again, with LD_LIBRARY_PATH in random order.
        "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1",
    }


def with_workspace(environment: dict[str, str], prefix: Path) -> dict[str, str]:
    """Put an install prefix ahead of all others, as sourcing it would."""
    folders = {"AMENT_PREFIX_PATH": prefix, "LD_LIBRARY_PATH": prefix / "lib", "PYTHONPATH": prefix / SITE_PACKAGES}
    return environment | {name: _join([folder], search_path(environment, name)) for name, folder in folders.items()}


def installed_share(environment: dict[str, str], package: str) -> Path | None:
    """The share folder of a ROS package, from the first prefix that has it."""
    for prefix in search_path(environment, "AMENT_PREFIX_PATH"):
        if (prefix / "share" / package / "package.xml").is_file():
            return prefix / "share" / package
    return None


def search_path(environment: dict[str, str], name: str) -> list[Path]:
    return [Path(entry) for entry in environment.get(name, "").split(os.pathsep) if entry]


def _join(first: Iterable[Path], then: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, dict.fromkeys([*first, *then])))


def _wheel_libraries() -> list[Path]:
    return sorted(Path(sys.prefix, SITE_PACKAGES).glob("ros_*.libs"))
