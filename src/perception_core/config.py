"""Profiles and other settings files: found by name or path, and checked in full."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from perception_core.errors import InputError
from perception_core.files import read_yaml

if TYPE_CHECKING:
    from perception_core.geometry import Floats

Point = tuple[float, float, float]
Positive = Annotated[float, Field(gt=0)]


class Strict(BaseModel):
    """A mistyped key is an error: ignored, it would leave a limit at its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class ConfigFile(Strict):
    format_version: Literal[1, "1"] = 1


class Pose(Strict):
    position: Point
    orientation: tuple[float, float, float, float] = (0, 0, 0, 1)

    @field_validator("orientation")
    @classmethod
    def _is_a_rotation(cls, value: tuple[float, ...]) -> tuple[float, ...]:
        if abs(math.hypot(*value) - 1) > 0.01:
            raise ValueError("must be a quaternion x, y, z, w of length 1")
        return value

    def matrix(self) -> "Floats":
        from scipy.spatial.transform import Rotation  # Slow to import, and camera nodes have no poses.

        from perception_core.geometry import transform

        return transform(self.position, Rotation.from_quat(self.orientation))


Settings = TypeVar("Settings", bound=Strict)


def validated(kind: type[Settings], values: object, origin: object) -> Settings:
    """`origin` names where the values came from, for the error."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        # An unknown key comes first: it is the likely cause of a missing one.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        where = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown key" + (f"; use {', '.join(kind.model_fields)}" if len(problem["loc"]) == 1 else "")
        raise InputError(": ".join(filter(None, (str(origin), where, message)))) from None


def load_config(kind: type[Settings], path: Path) -> Settings:
    return validated(kind, read_yaml(path), path)
