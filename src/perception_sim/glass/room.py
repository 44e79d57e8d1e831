"""What the table, the wall and the dome look like, and the picture that they make of a trace."""

from dataclasses import dataclass, replace

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from perception_sim.appearance import Appearance, Image, random_clutter, random_colour, smooth_noise
from perception_sim.glass.tracing import DOME, MAX_BOUNCES, TABLE, WALL, WATER_STEP, Landings, Layout, Trace
from perception_sim.glass.vessel import Array, Vessel, log_uniform
from perception_sim.glass.view import View

_TEXELS = 384
_BRIGHTEST = 1.3
_WALL_REFLECTANCE = 0.08


@dataclass(frozen=True)
class Room:
    """Radiance is linear. A camera's tone curve is taken to be a square root."""

    textures: tuple[Image, Image, Image]
    lamps: Image
    """The part of the dome that is brighter than `_BRIGHTEST`."""
    placements: Array
    """(3, 2, 3): for each surface, from its coordinates to texels. Textures repeat, mirrored."""
    shadows: Array
    """Rows of x, y, width, length and gain: soft patches on the table, for the vessel's shadow and its caustic."""
    glass_tint: Array
    water_tint: Array
    reflection_blur: float

    def paint(self, trace: Trace) -> Image:
        """Linear RGB. The faint reflections are the difference of the two traces, blurred until its noise is gone."""
        image = self._gather(trace.main, self.textures)
        window = image[trace.view.slices(trace.window)]
        window += cv2.GaussianBlur(self._gather(trace.scattered, self.textures) - window, (0, 0), self.reflection_blur)
        dark = np.zeros((2, 2, 3), np.float32)
        for glints in trace.glints:
            window += _WALL_REFLECTANCE * cv2.GaussianBlur(self._gather(glints, (dark, dark, self.lamps)), (3, 3), 0)
        return np.maximum(image, 0)

    def _gather(self, rays: Landings, textures: tuple[Image, Image, Image]) -> Image:
        water, glass = np.divmod(np.arange(WATER_STEP * MAX_BOUNCES + 1)[:, None], WATER_STEP)
        tints = self.water_tint ** np.minimum(water, 3) * self.glass_tint ** np.minimum(glass, 10)
        arrays = rays.surface, rays.a, rays.b, rays.crossings
        return _gather(*arrays, rays.per_side, textures, self.placements, self.shadows, tints)


def random_room(
    rng: np.random.Generator, appearance: Appearance, view: View, layout: Layout, vessel: Vessel, coloured: bool = False
) -> Room:
    """Textures are scaled to `view`, so that a close crop has as much detail behind it as a whole frame."""
    wall, table = _wall(rng, appearance) ** 2, _table(rng, appearance) ** 2
    dome = np.minimum(cv2.resize(appearance.environment(rng), (128, 64), interpolation=cv2.INTER_AREA), 40)
    grey = dome.mean(-1, keepdims=True)
    dome = (grey + rng.uniform(0.2, 1) * (dome - grey)) * log_uniform(rng, 0.15, 1.4)
    lamps = np.maximum(dome - _BRIGHTEST, 0).astype(np.float32)

    reach = (layout.wall - view.position[1]) / -view.position[1]
    seen = reach * np.linalg.norm(view.position) * view.height / view.focal
    middle = view.position[2] + reach * (vessel.rim / 2 - view.position[2])
    density = _TEXELS / seen * log_uniform(rng, 0.35, 1.2)
    placements = np.zeros((3, 2, 3))
    placements[WALL] = _placement(density, rng.normal(0, 0.03), (0, middle), _TEXELS * rng.uniform(0.35, 0.65, 2))
    turn = rng.normal(0, 0.1) if rng.random() < 0.6 else rng.uniform(0, 7)
    placements[TABLE] = _placement(_TEXELS / log_uniform(rng, 0.15, 1.0), turn, (0, 0), rng.uniform(0, _TEXELS, 2))
    placements[DOME] = [[dome.shape[1], 0, 0], [0, dome.shape[0], 0]]

    radius, cast = vessel.radii[0], rng.normal(0, 0.6, 2) * vessel.radii[0]
    shadows = np.array(
        [
            [0, 0, 1.1 * radius, 1.1 * radius, -rng.uniform(0, 0.5)],
            [*(2 * cast), *(radius * rng.uniform(1, 2.2, 2)), -rng.uniform(0, 0.5)],
            [*(1.5 * cast), *(radius * rng.uniform(0.2, 0.7, 2)), rng.uniform(0, 1) ** 2],
        ]
    )
    glass_tint = 1 - rng.random() ** 2 * 0.05 * rng.uniform((0.5, 0, 0), (1.2, 0.6, 0.8))
    water_tint = 1 - rng.random() ** 2 * 0.06 * rng.uniform((0.4, 0.2, 0.2), 1)
    if coloured:
        hue = cv2.cvtColor(
            np.array([[[rng.uniform(0, 360), rng.uniform(0.15, 0.85), 1]]], np.float32), cv2.COLOR_HSV2RGB
        )
        water_tint = hue[0, 0].astype(float) * rng.uniform(0.4, 1)
    textures = (table.astype(np.float32), wall.astype(np.float32), (dome - lamps).astype(np.float32))
    return Room(textures, lamps, placements, shadows, glass_tint, water_tint, rng.uniform(1.8, 3.2))


def with_furniture(room: Room, rng: np.random.Generator, appearance: Appearance) -> Room:
    """Cupboards and worktops: the wall changes along a level line, as the picture does at a water's surface."""
    table, wall, dome = room.textures
    wall = wall.copy()
    for row in np.sort(rng.integers(_TEXELS // 4, 3 * _TEXELS // 4, rng.integers(1, 3))):
        wall[row:] = _table(rng, appearance)[row:] ** 2
        if rng.random() < 0.6:
            wall[row : row + int(log_uniform(rng, 1, 16))] = rng.random() ** 4
    return replace(room, textures=(table, wall, dome))


def _placement(density: float, turn: float, point: tuple[float, float], texel: Array) -> Array:
    linear = density * np.array([[np.cos(turn), np.sin(turn)], [np.sin(turn), -np.cos(turn)]])
    return np.column_stack([linear, texel - linear @ point])


def _wall(rng: np.random.Generator, appearance: Appearance) -> Image:
    size, kind = (_TEXELS, _TEXELS), rng.random()
    if kind < 0.62:
        wall = appearance.photo(rng, size)
        if rng.random() < 0.4:
            # Screens and posters are more vivid than rooms, and a photo on its side has its edges level.
            wall = np.rot90(wall, int(rng.integers(4)))[..., rng.permutation(3)]
            grey = wall[..., 1:2]
            wall = np.clip(grey + rng.uniform(1, 3) * (wall - grey), 0, 1) ** np.float32(rng.uniform(0.8, 1.8))
    elif kind < 0.72:
        wall = appearance.texture(rng, size)
    elif kind < 0.78:
        wall = random_clutter(rng, size)
    else:
        wall = _plain(rng)
    wall = np.ascontiguousarray(wall, np.float32)
    if rng.random() < 0.22:
        # Shelves and skirting boards: level lines that are not the water's.
        for row in rng.integers(_TEXELS, size=rng.integers(1, 7)):
            band = wall[row : row + int(log_uniform(rng, 1, 120))]
            band += rng.uniform(0.2, 1) * (random_colour(rng) - band)
    return np.asarray(cv2.GaussianBlur(wall, (0, 0), rng.uniform(0.6, 3))) if rng.random() < 0.25 else wall


def _table(rng: np.random.Generator, appearance: Appearance) -> Image:
    kind = rng.random()
    if kind < 0.5:
        return appearance.texture(rng, (_TEXELS, _TEXELS)) * np.float32(rng.uniform(0.4, 1.15))
    if kind < 0.58:
        return appearance.photo(rng, (_TEXELS, _TEXELS))
    table = _plain(rng)
    if kind < 0.72:
        # Cutting mats, racks and checked cloths.
        table *= rng.uniform(0.1, 1)
        colour, width = random_colour(rng), rng.integers(1, 4)
        for lines in (table, table.swapaxes(0, 1)):
            lines[np.arange(_TEXELS) % rng.integers(8, 50) < width] = colour
    return table


def _plain(rng: np.random.Generator) -> Image:
    colour = random_colour(rng) if rng.random() < 0.6 else rng.uniform(0.6, 1) * rng.uniform(0.92, 1, 3)
    shade = 1 + rng.uniform(0, 0.1) * smooth_noise(rng, (_TEXELS, _TEXELS), (3, 3))
    return shade[..., None] * colour.astype(np.float32)


@numba.njit(inline="always")
def _mirrored(texel: float, size: int) -> tuple[int, float]:
    period = 2 * (size - 1)
    texel = min(abs(texel - period * np.floor(texel / period + 0.5)), size - 1.001)
    return int(texel), texel - int(texel)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gather(
    surface: NDArray[np.uint8],
    a: Image,
    b: Image,
    crossings: NDArray[np.uint16],
    per_side: int,
    textures: tuple[Image, Image, Image],
    placements: Array,
    shadows: Array,
    tints: Array,
) -> Image:
    image = np.zeros((a.shape[0] // per_side, a.shape[1] // per_side, 3), np.float32)
    for which, texture in enumerate(textures):
        (xa, xb, x0), (ya, yb, y0) = placements[which, 0], placements[which, 1]
        for row in range(a.shape[0]):
            for column in range(a.shape[1]):
                if surface[row, column] != which:
                    continue
                u, v, gain = a[row, column], b[row, column], 1 / per_side**2
                x, right = _mirrored(xa * u + xb * v + x0, texture.shape[1])
                y, down = _mirrored(ya * u + yb * v + y0, texture.shape[0])
                if which == TABLE:
                    for patch in range(len(shadows)):
                        across = (u - shadows[patch, 0]) / shadows[patch, 2]
                        along = (v - shadows[patch, 1]) / shadows[patch, 3]
                        gain *= 1 + shadows[patch, 4] / (1 + (across**2 + along**2) ** 4)
                for channel in range(3):
                    upper = (1 - right) * texture[y, x, channel] + right * texture[y, x + 1, channel]
                    lower = (1 - right) * texture[y + 1, x, channel] + right * texture[y + 1, x + 1, channel]
                    radiance = (upper + down * (lower - upper)) * tints[crossings[row, column], channel]
                    image[row // per_side, column // per_side, channel] += gain * radiance
    return image
