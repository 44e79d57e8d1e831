"""The arguments of launch files and of `perception run`, and the combinations that are refused."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from perception_core.catalogue import find_profile
from perception_core.errors import InputError

SIM = "sim"
_MONITORS = ("cloth_monitor", "pour")
_SEEING = (*_MONITORS, "open_book")
_OBJECTS = ("book", "door", "drawer")
_NAMESPACE = re.compile(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", re.ASCII)


def _argument(default: Any, description: str, *only: str) -> Any:
    """`only` names the graphs that take it; none means all."""
    return field(default=default, metadata={"description": description, "only": only})


@dataclass(frozen=True)
class Arguments:
    camera: str = _argument(SIM, "sim, realsense, azure_kinect or a profile's YAML file", *_SEEING)
    robot: str = _argument(SIM, "sim, or a real arm: fr3, panda, gen3 or a profile's YAML file")
    cell: str = _argument(SIM, "the cell's YAML file; a real arm needs its own")
    bag: str = _argument("", "replay this bag's images in place of a camera", *_SEEING)
    bag_rate: float = _argument(1.0, "the speed of the replay", *_SEEING)
    image_topic: str = _argument("", "the colour topic, live or in the bag, in place of the camera profile's", *_SEEING)
    model: str = _argument("", "a model folder in place of the shipped model", *_MONITORS)
    rviz: bool = _argument(False, "open RViz")
    namespace: str = _argument("", "put every node, topic and action under this namespace")
    use_sim_time: bool = _argument(False, "follow a /clock that something else publishes")
    seed: int = _argument(0, "chooses the simulator's scene")
    truth_log: str = _argument("", "a file for the simulator's true state, for scoring", *_SEEING)
    roi: str = _argument("", "x0,y0,x1,y1: the pixels around the table", "cloth_monitor")
    filter: bool = _argument(True, "steady the state over frames", "cloth_monitor")
    cup: str = _argument("", "x0,y0,x1,y1: the cup in pixels, in place of a search for it", "pour")
    source: str = _argument(SIM, "the YAML file of the vessel in the hand; a real arm needs its own", "pour")
    max_fill: float = _argument(0.9, "higher targets are refused", "pour")
    sim_robot: str = _argument(
        "fr3", "the simulated arm: fr3, panda, gen3 or a profile's YAML file", "pour", "arm", "open_book"
    )
    start_fill: float = _argument(0.0, "how full the simulated cup is at first", "pour")
    cloud_topic: str = _argument("", "a PointCloud2 topic whose points the arm avoids", "arm")
    object_width: float = _argument(0.0, "of an object between the simulated fingers", "arm")
    object: str = _argument("book", "what the simulator shows: book, door or drawer", "open_book")
    tasks: str = _argument("", "the folder of saved tasks, in place of the user's own", "open_book")
    detector: str = _argument("", "edges, or a folder from `perception articulation fetch-detector`", "open_book")

    @property
    def simulated_camera(self) -> bool:
        return self.camera == SIM and not self.bag and not self.image_topic

    @property
    def own_clock(self) -> bool:
        """Whether the simulator or the bag player publishes the time."""
        return self.simulated_camera or bool(self.bag)


def declared_arguments(graph: str) -> dict[str, tuple[str, str]]:
    """Each argument's default, as text, and its description."""
    return {
        each.name: (str(each.default).lower(), each.metadata["description"])
        for each in fields(Arguments)
        if graph in (each.metadata["only"] or (graph,))
    }


def parse_arguments(graph: str, given: Mapping[str, str]) -> Arguments:
    known = declared_arguments(graph)
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{graph} has no argument {unknown[0]!r}; it takes {', '.join(known)}")
    # A graph that takes no camera has none, simulated or real.
    values = {name: _typed(name, text, getattr(Arguments, name)) for name, text in given.items()}
    arguments = Arguments(**values) if "camera" in known else Arguments(camera="", **values)
    for kind in known.keys() & {"camera", "cell", "source"}:
        find_profile(kind, getattr(arguments, kind))
    find_profile("robot", arguments.sim_robot if arguments.robot == SIM else arguments.robot)
    for name in ("bag", "model"):
        if (path := getattr(arguments, name)) and not Path(path).expanduser().exists():
            raise InputError(f"{name}:={path} does not exist")
    if arguments.object not in _OBJECTS:
        raise InputError(f"object:={arguments.object} must be one of {', '.join(_OBJECTS)}")
    if graph == "open_book" and arguments.image_topic and not arguments.bag:
        raise InputError("here image_topic:= only picks a bag's topic; name a live camera's topics in its profile")
    if not _NAMESPACE.fullmatch(arguments.namespace):
        raise InputError(
            f"namespace:={arguments.namespace} may hold only letters, digits, _ and /, with no digit first"
        )
    if arguments.robot != SIM:
        if arguments.own_clock:
            pretence = "a bag" if arguments.bag else "the simulated camera"
            raise InputError(f"a real robot cannot be guided by {pretence}; name a live camera with camera:=")
        files: dict[str, str] = {kind: getattr(arguments, kind) for kind in ("cell", "source") if kind in known}
        require_real_setup({} if graph == "cloth_monitor" else files, arguments.use_sim_time)
    return arguments


def require_real_setup(files: Mapping[str, str], use_sim_time: bool) -> None:
    """What must hold before a real arm moves. The node checks it too, since it can be started without a launch file."""
    if use_sim_time:
        raise InputError("a real robot cannot run on simulated time; leave use_sim_time false")
    for kind, name in files.items():
        if find_profile(kind, name).samefile(find_profile(kind, SIM)):
            raise InputError(f"a real robot needs its own {kind} file, not the simulator's; give {kind}:=FILE.yaml")


def _typed(name: str, text: str, default: object) -> Any:
    try:
        if isinstance(default, bool):
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        value = type(default)(text)  # type: ignore[call-arg]
        if not isinstance(value, float) or math.isfinite(value):
            return value
    except (KeyError, ValueError):
        pass
    kind = {bool: "true or false", int: "a whole number", float: "a number"}[type(default)]
    raise InputError(f"{name}:={text} must be {kind}")
