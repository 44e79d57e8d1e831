"""The arm's surroundings, in its base frame, whose z axis points up."""

from typing import Self

from pydantic import Field, model_validator

from perception_core.arm.collision.shapes import Shape
from perception_core.catalogue import find_profile
from perception_core.config import ConfigFile, Point, Pose, Strict, load_config
from perception_core.errors import InputError
from perception_core.geometry import Floats


class Bounds(Strict):
    min: Point
    max: Point

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("min must be below max on every axis")
        return self


class Tool(Pose):
    """In the flange's frame: the pose of its working point, and its shape. A bare flange has `shapes: []`."""

    shapes: list[Shape]


class Cell(ConfigFile):
    table_height: float
    workspace: Bounds
    """The whole arm, its tool and what it holds stay in this box."""
    tool: Tool
    obstacles: dict[str, Shape] = Field(default_factory=dict)
    keep_out: dict[str, Shape] = Field(default_factory=dict)
    targets: dict[str, Pose] = Field(default_factory=dict)

    def target(self, name: str) -> Floats:
        if name not in self.targets:
            raise InputError(f"the cell file needs a target named {name!r}; it has {', '.join(self.targets) or 'none'}")
        return self.targets[name].matrix()


def load_cell(name: str) -> Cell:
    return load_config(Cell, find_profile("cell", name))
