"""The one list of each graph's nodes and parameters, for launch files, `run`, `demo` and tests."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from perception.graphs.arguments import SIM, Arguments, parse_arguments
from perception_core.catalogue import find_profile
from perception_core.errors import InputError
from perception_core.files import read_yaml
from perception_core.resources import config_dir

BAG_TOPIC = "bag/image"
# The simulator renders its cup ahead when it first meets a seed.
_SIMULATOR_START_SECONDS = 180.0
_RIDGE_THICKNESS = 0.008

Parameters = dict[str, str | int | float | bool]


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    parameters: Parameters
    namespace: str = "/"
    remappings: dict[str, str] = field(default_factory=dict)
    package: str = "perception"
    arguments: tuple[str, ...] = ()


def graph_nodes(name: str, given: Mapping[str, str]) -> list[NodeSpec]:
    """`given` holds launch arguments as text. Drivers come first in the list, and skills after them."""
    if name not in GRAPHS:
        raise InputError(f"there is no graph {name!r}; choose from {', '.join(GRAPHS)}")
    arguments = parse_arguments(name, given)
    namespace = "/" + arguments.namespace.strip("/")
    clock = {"use_sim_time": arguments.own_clock or arguments.use_sim_time}
    # Two simulations in different namespaces must not share a clock.
    remappings = {"/clock": f"{namespace}/clock"} if arguments.own_clock and namespace != "/" else {}
    nodes = GRAPHS[name](arguments)
    if arguments.bag:
        replay: Parameters = {"bag": arguments.bag, "image_topic": arguments.image_topic, "rate": arguments.bag_rate}
        nodes = {"bag_player": replay | ({"rgbd": True} if name == "open_book" else {}), **nodes}
    specs = [NodeSpec(node, {**parameters, **clock}, namespace, remappings) for node, parameters in nodes.items()]
    if arguments.rviz:
        robot = find_profile("robot", arguments.sim_robot if arguments.robot == SIM else arguments.robot)
        layout = ("-d", str(config_dir() / "rviz" / f"{name}.rviz"), "-f", str(read_yaml(robot).get("base_link")))
        specs.append(NodeSpec("rviz2", {**clock}, namespace, remappings, "rviz2", layout))
    return specs


def _watching(arguments: Arguments) -> Parameters:
    topic = BAG_TOPIC if arguments.bag else arguments.image_topic
    return {"camera": arguments.camera, "image_topic": topic, "model": arguments.model}


def _simulating(arguments: Arguments, scene: str) -> Parameters:
    return {"scene": scene, "seed": arguments.seed, "truth_log": arguments.truth_log}


def _cloth_monitor(arguments: Arguments) -> dict[str, Parameters]:
    drivers = {"simulator": _simulating(arguments, "cloth")} if arguments.simulated_camera else {}
    return {**drivers, "cloth_monitor": {**_watching(arguments), "roi": arguments.roi, "filter": arguments.filter}}


def _moving(arguments: Arguments, scene: Parameters, own: Parameters) -> tuple[dict[str, Parameters], Parameters]:
    """The simulator, unless the arm is real, and the skill node's parameters. Both get `own`."""
    both: Parameters = {"sim_robot": arguments.sim_robot, "cell": arguments.cell, **own}
    if arguments.robot != SIM:
        return {}, {**both, "robot": arguments.robot}
    simulator = {**scene, **both, "camera": arguments.simulated_camera}
    return {"simulator": simulator}, {**both, "robot": SIM, "driver_timeout": _SIMULATOR_START_SECONDS}


def _pour(arguments: Arguments) -> dict[str, Parameters]:
    scene = {**_simulating(arguments, "pour"), "start_fill": arguments.start_fill}
    drivers, skill = _moving(arguments, scene, {"source": arguments.source})
    monitor = {**_watching(arguments), "cup": arguments.cup}
    return {**drivers, "liquid_monitor": monitor, "pour": {**skill, "max_fill": arguments.max_fill}}


def _arm(arguments: Arguments) -> dict[str, Parameters]:
    drivers, skill = _moving(arguments, {**_simulating(arguments, "arm"), "object_width": arguments.object_width}, {})
    return {**drivers, "arm": {**skill, "cloud_topic": arguments.cloud_topic}}


def _open_book(arguments: Arguments) -> dict[str, Parameters]:
    """The arm's own node is there to let go and to go home."""
    # Under a real camera or a bag, the simulated arm moves through the air with a ridge between its fingers.
    scene = _simulating(arguments, arguments.object if arguments.simulated_camera else "arm")
    drivers, skill = _moving(arguments, {**scene, "object_width": _RIDGE_THICKNESS}, {})
    shared: Parameters = {"camera": arguments.camera, "from_bag": bool(arguments.bag)}
    shared |= {"detector": arguments.detector, "tasks": arguments.tasks}
    learner = {**shared, "robot": arguments.sim_robot if drivers else arguments.robot, "cell": arguments.cell}
    if arguments.own_clock:
        learner["camera_timeout"] = _SIMULATOR_START_SECONDS
    return {**drivers, "task_learner": learner, "task_executor": {**skill, **shared}, "arm": skill}


GRAPHS: dict[str, Callable[[Arguments], dict[str, Parameters]]] = {
    "cloth_monitor": _cloth_monitor,
    "pour": _pour,
    "open_book": _open_book,
    "arm": _arm,
}
