"""One drinking glass in one room before one camera. Each seed gives another, and training never sees them."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from perception_core.geometry import Floats, focal_length
from perception_sim.appearance import Appearance
from perception_sim.glass.dataset import CAMERA, to_bytes
from perception_sim.glass.room import Room, random_room
from perception_sim.glass.surfaces import Water, surfaces
from perception_sim.glass.tracing import GlassScene, Layout
from perception_sim.glass.vessel import drinking_glass
from perception_sim.glass.view import View, cup_box, outline

VERTICAL_FOV = math.radians(42)
_MEAN_RADIANCE = 0.25
_GREEN = np.array([0.3, 0.85, 0.3])


class Stage:
    """The glass stands at the origin, and the camera on the side of negative y."""

    def __init__(self, seed: int, size: tuple[int, int]) -> None:
        self._seed = seed
        self._rng = rng = np.random.default_rng([CAMERA, seed])
        self.glass = glass = drinking_glass(rng)
        focal = focal_length(size[1], VERTICAL_FOV)
        distance = glass.rim * focal / (size[1] * rng.uniform(0.4, 0.48))
        turn = (0, rng.uniform(-0.06, 0.06), rng.normal(0, 0.008))
        target, elevation = np.array([0, 0, 0.65 * glass.rim]), math.radians(rng.uniform(5, 20))
        self.view = View.towards(target, distance, elevation, turn, focal, size)
        self.box = box = cup_box(self.view, glass)
        self.window = self.view.window(box.x0 - 4, 0, box.width + 9, min(box.y1 + 4, size[1]))
        """All that water can change."""
        self._layout = Layout(rng.uniform(0.12, 0.3), rng.uniform(0.35, 0.7))

    @property
    def glass_T_camera(self) -> Floats:
        return np.vstack([np.column_stack([self.view.axes.T, self.view.position]), [0, 0, 0, 1]])

    def backdrop(self) -> NDArray[np.uint8]:
        """The whole view, with the glass empty."""
        return self._developed(self._empty)

    def in_window(self, fill: float, pouring: bool, dyed: bool = False) -> NDArray[np.uint8]:
        """Each call traces other ripples and bubbles."""
        water = Water(fill, ripple=0.0005, stream_radius=0.0022, bubbles=40, froth=8) if pouring else Water(fill)
        _ = self._empty  # It draws from the generator first, whatever is asked for first.
        room = replace(self._room, water_tint=_GREEN) if dyed else self._room
        return self._developed(self._radiance(room, self.window, water))

    def depth_without_glass(self) -> NDArray[np.float32]:
        """Metres along the optical axis, to the table or else the wall."""
        view = self.view
        rows, columns = np.indices((view.height, view.width)) + 0.5
        rays = np.dstack([columns + view.left, rows + view.top, np.full_like(rows, view.focal)]) @ view.axes
        rays /= view.focal
        to_table = view.position[2] / np.maximum(-rays[..., 2], 1e-9)
        on_table = view.position[1] + to_table * rays[..., 1] < self._layout.table_edge
        return np.where(on_table, to_table, (self._layout.wall - view.position[1]) / rays[..., 1]).astype(np.float32)

    @cached_property
    def _room(self) -> Room:
        return random_room(self._rng, Appearance(), self.view, self._layout, self.glass)

    @cached_property
    def _empty(self) -> NDArray[np.float32]:
        return self._radiance(self._room, self.view, Water(0))

    def _radiance(self, room: Room, view: View, water: Water) -> NDArray[np.float32]:
        scene = GlassScene(surfaces(self.glass, water, self._rng), self._layout)
        return room.paint(scene.trace(view, self.view.around(outline(self.glass), 2), self._seed % (1 << 31)))

    def _developed(self, radiance: NDArray[np.float32]) -> NDArray[np.uint8]:
        return to_bytes(np.sqrt(np.float32(_MEAN_RADIANCE / self._empty.mean()) * radiance))
