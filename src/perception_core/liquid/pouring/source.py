"""The vessel that the arm pours from."""

import numpy as np
from pydantic import Field

from perception_core.arm.collision.shapes import Cylinder, Shape
from perception_core.catalogue import find_profile
from perception_core.config import ConfigFile, Pose, load_config
from perception_core.geometry import Floats

MAX_TILT = np.pi / 2
"""A cylinder keeps nothing at this tilt."""

_SLICE_ANGLES = (np.arange(128) + 0.5) * np.pi / 128
_WALL = 0.005


class Source(ConfigFile):
    """An open cylinder, held rigidly."""

    lip: Pose
    """In the flange's frame. Its z axis points up the cylinder, and its x axis outwards, the way the water leaves."""
    radius: float = Field(gt=0.005, lt=0.2)
    height: float = Field(gt=0.01, lt=0.5)
    """Both on the inside."""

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

    @property
    def depth(self) -> float:
        """From the lip down to the underside."""
        return self.height + _WALL


def load_source(name: str) -> Source:
    return load_config(Source, find_profile("source", name))
