"""Everything around the cloth: table, backdrop, clutter and light. The table's top is z = 0."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from perception_core.cloth.parts import Part
from perception_sim.appearance import Appearance, random_clutter, random_colour, smooth_noise
from perception_sim.cloth.patterns import dye, off_white
from perception_sim.cloth.solids import SHAPES, Finish, Material, Solids, unit

_TEXTURE = (128, 128)
_TABLE_HEIGHT = 0.75


@dataclass(frozen=True)
class Lighting:
    directions: np.ndarray  # (lights, 3), towards each light
    colours: np.ndarray  # (lights, 4): linear RGB, and the penumbra's radius in metres
    sky: np.ndarray
    bounce: np.ndarray
    contact: tuple[float, float]  # the radius in metres and the strength of the shadow under a cloth's edge

    @classmethod
    def sample(cls, rng: np.random.Generator, count: int, table_colour: np.ndarray) -> Lighting:
        """Half of the lights make up one lamp or window of some size; the others are the room's diffuse light."""
        lamp = np.arange(count) % 2 == 0
        key = unit(np.array([rng.normal(0, 0.7), rng.normal(-0.35, 0.6), rng.uniform(0.35, 1.3)]))
        room = rng.normal(0, 1, (count, 3)) + np.array([0, -0.3, 0])
        directions = np.where(lamp[:, None], key + rng.normal(0, rng.uniform(0.02, 0.35), (count, 3)), unit(room))
        directions[:, 2] = np.abs(directions[:, 2]) + 0.12
        directions = unit(directions)
        lamp_share, ambient = rng.uniform(0.1, 0.7), rng.uniform(0.12, 0.5)
        power = np.where(lamp, lamp_share / lamp.sum(), (1 - lamp_share) / (~lamp).sum())
        exposure = np.exp(rng.normal(0.15, 0.24) + rng.normal(0, 0.05, 3))
        power *= (1 - ambient) / max(power @ directions[:, 2], 0.5)
        tints = np.exp(np.where(lamp[:, None], 1, -1) * rng.normal(0, 0.08) * np.array([1, 0, -1]))
        penumbra = np.where(lamp, rng.uniform(0.002, 0.02), 0.03) * rng.uniform(0.2, 1, count)
        sky = ambient * exposure
        contact = rng.uniform(0.005, 0.016), rng.uniform(0.35, 0.95)
        colours = np.c_[power[:, None] * tints * exposure, penumbra]
        return cls(directions, colours, sky, 0.5 * sky + 0.55 * exposure * table_colour**2, contact)


def _wood_tone(rng: np.random.Generator) -> np.ndarray:
    return np.asarray(rng.uniform(0.5, 0.95) * (1 - rng.uniform(0.1, 0.55) * np.array([0, rng.uniform(0.3, 0.5), 1])))


def _table_top(rng: np.random.Generator, appearance: Appearance) -> np.ndarray:
    choice = rng.random()
    if choice < 0.2:
        return appearance.texture(rng, _TEXTURE, ("wood", "planks", "woodfloor", "chipboard"))
    if choice < 0.35:
        return appearance.texture(rng, _TEXTURE)
    colour = _wood_tone(rng) if choice < 0.67 else off_white(rng) * 0.93 if choice < 0.8 else random_colour(rng)
    grain = rng.uniform(0, 0.02) * smooth_noise(rng, _TEXTURE, (4, 60))
    return np.asarray(colour * (1 + grain + rng.uniform(0, 0.04) * smooth_noise(rng, _TEXTURE, (3, 3)))[..., None])


def _backdrop(rng: np.random.Generator, appearance: Appearance, size: tuple[int, int]) -> np.ndarray:
    choice = rng.random()
    if choice < 0.42:
        return appearance.photo(rng, size)
    if choice < 0.5:
        return appearance.texture(rng, size) if rng.random() < 0.5 else random_clutter(rng, size)
    colour = random_colour(rng) if rng.random() < 0.65 else dye(rng) * rng.uniform(0.5, 0.9)
    shade = rng.uniform(0, 0.1) * smooth_noise(rng, size, (3, 3)) + rng.uniform(0, 0.02) * smooth_noise(
        rng, size, (24, 3)
    )
    wall = colour * (1 + shade[..., None])
    if rng.random() < 0.45:  # a screen or a board, with the room showing beside it
        room = appearance.photo(rng, size) * rng.uniform(0.3, 1)
        left, right = (int(size[0] * max(0, rng.uniform(-0.1, 0.3))) for _ in range(2))
        wall[:, :left], wall[:, size[0] - right :] = room[:, :left], room[:, size[0] - right :]
    for _ in range(rng.choice([0, 0, 1, 3])):  # rails, skirting and cables
        row, slant = rng.integers(size[1]), rng.integers(-6, 7)
        cv2.line(wall, (0, int(row)), (size[0], int(row + slant)), random_colour(rng).tolist(), int(rng.integers(1, 9)))
    return wall


def _furnish(rng: np.random.Generator, low: np.ndarray, high: np.ndarray, roomy: bool) -> Solids:
    """A table under the rectangle from `low` to `high`, with clutter outside that rectangle."""
    solids = Solids()
    margins = np.exp(rng.uniform(np.log([[0.05, 0.03], [0.05, 0.02]]), np.log([[0.9, 0.7], [0.9, 0.7]])))
    margins[:, 0] = margins[0, 0] * rng.uniform(0.7, 1.4, 2)
    if not roomy and rng.random() < 0.12:
        margins += rng.uniform(0.3, 1.5)
    near, far = np.minimum(low, -0.25) - margins[0] - 0.1 * roomy, np.maximum(high, 0.2) + margins[1] + 0.1 * roomy
    (x, y), (half_width, half_depth), slab = (near + far) / 2, (far - near) / 2, rng.uniform(0.015, 0.05)
    top = Material(np.ones(3), Part.TABLE, rng.uniform(0, 0.5) ** 2, Finish.TABLE_TEXTURE)
    shape, grown = ("cylinder", 1.35) if rng.random() < 0.03 else ("box", 1.0)
    solids.add(shape, (x, y, -slab), (x, y, 0), half_width * grown, top, 1, half_depth / half_width, (1, 0, 0))
    frame = Material(random_colour(rng) * rng.choice([0.15, 1]))
    apron = -slab - rng.uniform(0.01, 0.1)
    flatness = (half_depth - 0.03) / (half_width - 0.03)
    solids.add("box", (x, y, apron), (x, y, -slab), half_width - 0.03, frame, 1, flatness, (1, 0, 0))
    for leg_x in (near[0] + 0.06, far[0] - 0.06):
        for leg_y in (near[1] + 0.06, far[1] - 0.06):
            solids.add("box", (leg_x, leg_y, -_TABLE_HEIGHT), (leg_x, leg_y, -slab), 0.022, frame)
    for _ in range(rng.choice([0, 0, 0, 2, 5, 10])):
        place, radius = rng.uniform(near - [0.3, 0], far + np.array([0.3, 0.5])), rng.uniform(0.012, 0.08)
        if (np.abs(place - (low + high) / 2) < (high - low) / 2 + radius * 2).all():
            continue
        on_table = (place > near).all() and (place < far).all()
        height = rng.uniform(0.015, 0.05 if place[1] < high[1] else 0.3)
        material = Material(dye(rng), gloss=rng.uniform(0, 0.5), finish=Finish(rng.choice([0, 2])))
        start, end = (*place, 0 if on_table else -_TABLE_HEIGHT), (*place, height)
        across = (*rng.normal(0, 1, 2), 0)
        solids.add(SHAPES[rng.integers(3)], start, end, radius, material, 1, rng.uniform(0.5, 1.5), across)
    return solids


@dataclass(frozen=True)
class Stage:
    furniture: Solids
    backdrop: np.ndarray  # sRGB, stretched over the frame
    table_top: np.ndarray
    table_scale: float  # texture repeats per metre
    spare_texture: np.ndarray  # for clothes and clutter
    lighting: Lighting

    @classmethod
    def sample(
        cls,
        rng: np.random.Generator,
        appearance: Appearance,
        cloth: np.ndarray,
        size: tuple[int, int],
        lights: int,
        roomy: bool = False,
    ) -> Stage:
        """A stage for the vertices `cloth`, seen in a frame of `size`. A `roomy` table has no tight edges."""
        footprint = cloth.reshape(-1, 3)[:, :2]
        top = _table_top(rng, appearance)
        spare = appearance.texture(rng, (64, 64), ("fabric", "carpet"))
        return cls(
            furniture=_furnish(rng, footprint.min(axis=0), footprint.max(axis=0), roomy),
            backdrop=_backdrop(rng, appearance, size),
            table_top=top,
            table_scale=rng.uniform(0.5, 1.6),
            spare_texture=spare / (spare.max() + 0.01),
            lighting=Lighting.sample(rng, lights, top[::8, ::8].mean(axis=(0, 1))),
        )
