"""The descriptor of a constrained task, and where tasks are kept. Metres and radians."""

import os
import re
from itertools import pairwise
from math import degrees, dist, pi
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from perception_core.articulation.grasp import Grasp
from perception_core.config import ConfigFile, Point, Pose, Positive, Strict, load_config
from perception_core.errors import InputError
from perception_core.files import require_new, write_yaml

SUFFIXES = (".yaml", ".yml")
_NAME = re.compile(r"\w[\w -]{0,63}")


class Object(Strict):
    name: str
    """With a detector that names things, only an object of this name is opened."""
    inset: bool
    """Whether the face is bounded by gaps, as a cabinet's front is, or stands free, as a cover does."""
    facing: Literal["up", "sideways", "down", "unknown"] = "unknown"
    size: tuple[Positive, Positive] | None = None
    box: tuple[float, float, float, float] | None = None
    outline: list[tuple[float, float]] | None = None
    """These three describe the demonstration's object, the last two in its first picture."""


class Model(Strict):
    type: Literal["revolute", "prismatic", "free"]
    range: Positive
    """How far the demonstration opened."""
    radius: float | None = None
    rms: float | None = None
    axis_sd: float | None = None
    radius_sd: float | None = None
    """These four describe the demonstration's fit."""

    def in_words(self, opening: float) -> str:
        return f"{degrees(opening):.0f} degrees" if self.type == "revolute" else f"{1000 * opening:.0f} mm"


class Edge(Strict):
    """Which edge of a new outline the axis lies on. Of the cues that the new object can answer, most must agree."""

    side: Literal["far", "near"]
    """From the grasp, of two parallel edges."""
    length: Literal["long", "short", "either"] = "either"
    ridge: Literal["across", "along", "either"] = "either"
    """How the tab or handle runs to the axis."""
    grasp_edge: Literal["parallel", "crossing", "either"] = "either"
    """How the edge nearest to the grasp runs to the axis."""
    inward: float = Field(default=0.0, ge=-0.03, le=0.03)
    """From the edge to the axis, along the face."""
    below: float = Field(default=0.0, ge=-0.03, le=0.03)
    """From the face to the axis."""
    opens: Literal["out", "in"] = "out"


class Line(Strict):
    point: Point = (0, 0, 0)
    direction: Point

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if abs(dist(self.direction, (0, 0, 0)) - 1) > 0.01:
            raise ValueError("direction must have length 1")
        return self


class FrameRule(Strict):
    """Exactly one is given. `axis` and `path` are in the marker's frame, and do not scale with the object."""

    edge: Edge | None = None
    axis: Line | None = None
    path: list[Pose] | None = Field(default=None, min_length=2, max_length=500)


class Link(Strict):
    parent: str
    child: str
    type: Literal["rigid", "prismatic", "revolute", "free"]
    range: float


class Task(ConfigFile):
    object: Object
    grasp: Grasp = Grasp()
    """Its lengths serve for an ArUco marker, whose number gives the kind of ridge. A QR code carries all of its own."""
    model: Model
    frame: FrameRule
    tree: list[Link] | None = None
    """When several parts moved: how they are jointed. The task is that of the first one jointed to the world."""

    @model_validator(mode="after")
    def _rule_suits_model(self) -> Self:
        suitable = {"revolute": ("edge", "axis"), "prismatic": ("axis",), "free": ("path",)}[self.model.type]
        given = [name for name, rule in self.frame if rule is not None]
        if len(given) != 1 or given[0] not in suitable:
            raise ValueError(f"a {self.model.type} model needs just one frame rule: {' or '.join(suitable)}")
        if self.model.range > (limit := 2 * pi if self.model.type == "revolute" else 2.0):
            raise ValueError(f"model.range is over {limit:.2f}; give it in radians or metres")
        if path := self.frame.path:
            steps = [dist(a.position, b.position) for a, b in pairwise(path)]
            if path[0] != Pose(position=(0, 0, 0)) or min(steps) == 0 or sum(steps) < self.model.range - 0.001:
                raise ValueError("frame.path must start at zero, move at each step, and be as long as model.range")
        return self


def tasks_dir(folder: str = "") -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(folder).expanduser() if folder else data / "perception-stack" / "tasks"


def task_path(name: str, folder: Path) -> Path:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:80]!r} cannot name a task; use up to 64 letters, digits, spaces, _ and -")
    return folder / f"{name}.yaml"


def load_task(name: str, folder: Path) -> Task:
    """`name` is a saved task's, or the path of a YAML file."""
    if name.lower().endswith(SUFFIXES):
        return load_config(Task, Path(name).expanduser())
    if not (name and (path := task_path(name, folder)).is_file()):
        saved = ", ".join(sorted(file.stem for file in folder.glob("*.yaml"))) or "none; learn one first"
        raise InputError(f"there is no task {name!r} in {folder}; it has {saved}")
    return load_config(Task, path)


def save_task(task: Task, path: Path, overwrite: bool = False) -> None:
    require_new(path, overwrite, SUFFIXES)
    write_yaml(path, _rounded(task.model_dump(mode="json", exclude_none=True)), compact=True)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 5) + 0.0 if isinstance(value, float) else value
