"""The vessel that the arm pours from."""

import numpy as np
from pydantic import Field, field_validator

from perception_core.arm.collision.shapes import Cylinder, Shape
from perception_core.arm.payload import Payload
from perception_core.catalogue import find_profile
from perception_core.config import ConfigFile, Pose, load_config
from perception_core.geometry import Floats

MAX_TILT = np.pi / 2
"""A cylinder keeps nothing at this tilt."""

_SLICE_ANGLES = (np.arange(128) + 0.5) * np.pi / 128
_WALL = 0.005
_WATER_DENSITY = 1000.0


class Source(ConfigFile):
    """An open cylinder, held rigidly."""

    lip: Pose
    """In the flange's frame. Its z axis points up the cylinder, and its x axis outwards, the way the water leaves."""
    radius: float = Field(gt=0.005, lt=0.2)
    height: float = Field(gt=0.01, lt=0.5)
    """Both on the inside."""
    mass: float | None = Field(None, gt=0, lt=10)
    """Empty, in kilograms. Left out, the arm's payload is left as it is."""
    grip_width: float | None = Field(None, ge=0, lt=0.3)
    """Between the fingers when they hold it. Left out for a source that is fastened to the arm."""

    @field_validator("mass", "grip_width")
    @classmethod
    def _is_filled_in(cls, value: float | None) -> float:
        """A blank would switch its check off unnoticed."""
        if value is None:
            raise ValueError("give a number, or delete the line")
        return value

    def volume(self, tilt: float, head: Floats | float = 0.0) -> Floats:
        """How much water it holds at `tilt` when the surface stands `head` metres above the lip."""
        tilt = min(tilt, MAX_TILT - 1e-3)
        from_lip = self.radius * (1 - np.cos(_SLICE_ANGLES))
        areas = 2 * (self.radius * np.sin(_SLICE_ANGLES)) ** 2 * np.pi / len(_SLICE_ANGLES)
        depths = self.height + (np.asarray(head)[..., None] - from_lip * np.sin(tilt)) / np.cos(tilt)
        return np.asarray(np.clip(depths, 0, self.height) @ areas)

    def shape(self) -> Shape:
        """Its outside, in the flange's frame."""
        x, y, z, _ = self.lip.matrix() @ (-self.radius, 0, -self.depth / 2, 1)
        cylinder = Cylinder(radius=self.radius + _WALL, length=self.depth)
        return Shape(position=(x, y, z), orientation=self.lip.orientation, cylinder=cylinder)

    def payload(self) -> Payload | None:
        """Half full, since the water is unknown and changes; as a solid cylinder."""
        if self.mass is None:
            return None
        flange_T_lip, mass = self.lip.matrix(), self.mass + _WATER_DENSITY * float(self.volume(0.0)) / 2
        centre = flange_T_lip @ (-self.radius, 0, -0.65 * self.depth, 1)
        across, axes = (3 * self.radius**2 + self.height**2) / 12, flange_T_lip[:3, :3]
        return Payload(mass, centre[:3], mass * axes @ np.diag([across, across, self.radius**2 / 2]) @ axes.T)

    @property
    def depth(self) -> float:
        """From the lip down to the underside."""
        return self.height + _WALL


def load_source(name: str) -> Source:
    return load_config(Source, find_profile("source", name))
