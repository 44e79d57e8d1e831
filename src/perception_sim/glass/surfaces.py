"""The interfaces between glass, water and air, as grids of points.

A grid is (..., rings, angles, 3). Its normal is (along the ring) x (from ring to ring), and points into the medium
named second.
"""

from dataclasses import dataclass

import numpy as np

from perception_sim.glass.vessel import Array, Vessel, angles, log_uniform, revolve

Surface = tuple[str, str, Array]
"""The medium behind, the medium before, and the grid."""

STREAM_TOP = 0.6
_CAPILLARY_LENGTH = 0.0024
_AXIS = 1e-5


@dataclass(frozen=True)
class Water:
    """Lengths in metres."""

    fill: float
    meniscus: float = 0.0012
    ripple: float = 0.0
    stream_radius: float = 0.0
    bubbles: int = 0
    """In the cloud that the stream drives down."""
    froth: int = 0
    """Bubbles afloat."""
    droplets: int = 0
    """On the wall, above the water and below."""


def random_water(rng: np.random.Generator) -> Water:
    fill = 0.0 if rng.random() < 0.12 else rng.uniform(0.01, 0.99)
    meniscus = rng.uniform(0.0002, 0.002)
    droplets = int(log_uniform(rng, 2, 120)) * (rng.random() < 0.3)
    if rng.random() < 0.35:
        bubbles, froth = int(log_uniform(rng, 8, 700)), int(log_uniform(rng, 1, 90))
        ripple, stream = log_uniform(rng, 0.0002, 0.002), log_uniform(rng, 0.001, 0.006)
        return Water(fill, meniscus, ripple, stream, bubbles, froth, droplets)
    ripple = log_uniform(rng, 0.00003, 0.0006) * (rng.random() < 0.3)
    return Water(fill, meniscus, ripple, froth=int(rng.integers(60) * (rng.random() < 0.12)), droplets=droplets)


def surfaces(vessel: Vessel, water: Water, rng: np.random.Generator) -> list[Surface]:
    """The first is the vessel's dry surface."""
    level = vessel.level(water.fill)
    impact = rng.uniform(-0.4, 0.4, 2) * vessel.inner_radius(vessel.inner_heights()[3:]).min()
    inner = vessel.inner_heights()[::-1]
    floor = vessel.rings(vessel.inner_radius(vessel.bottom) * np.array([0.9, _AXIS]), [vessel.bottom] * 2, True)
    found: list[Surface] = []
    if water.fill > 0:
        top = _free_surface(vessel, water, impact, rng)
        shore = top[0, :, 2]
        dry = np.vstack([np.tile(inner[inner > shore.max(), None], len(shore)), shore])
        wet = np.vstack([shore, np.tile(inner[inner < shore.min(), None], len(shore))])
        lining = _inner_wall(vessel, dry)
        found += [("glass", "water", np.concatenate([_inner_wall(vessel, wet), floor])), ("water", "air", top)]
        if water.bubbles:
            found.append(("air", "water", _bubble_cloud(vessel, water, impact, rng)))
        if water.froth:
            found.append(("air", "water", _froth(top, water.froth, rng)))
    else:
        lining = np.concatenate([_inner_wall(vessel, inner), floor])
    found.insert(0, ("glass", "air", np.concatenate([_outside(vessel), lining])))
    if water.stream_radius:
        found.append(("water", "air", _stream(level, water.stream_radius, impact, rng)))
    if water.droplets:
        z = rng.uniform(vessel.bottom, vessel.rim - 0.003, water.droplets)
        centres = _inner_wall(vessel, z)[np.arange(len(z)), rng.integers(len(vessel.section), size=len(z))]
        found.append(("water", "air", _spheres(centres, 0.0003 + 0.0012 * rng.random(len(z)) ** 3)))
    return found


def _inner_wall(vessel: Vessel, z: Array) -> Array:
    return vessel.rings(vessel.inner_radius(z), z, inside=True)


def _outside(vessel: Vessel) -> Array:
    """From the middle of the underside, up the outer wall and over the rim."""
    across = np.array([_AXIS, 0.3, 0.55, 0.75, 0.88, 0.95])
    underside = vessel.rings(across * vessel.outer_radius(0), vessel.punt * np.cos(across / 0.95 * np.pi / 2) ** 2)
    z = vessel.outer_heights()
    turn = np.linspace(0, np.pi, 6)[1:-1]
    lip = vessel.radii[-1] - vessel.wall * (1 - np.cos(turn)) / 2, vessel.rim + 0.3 * vessel.wall * np.sin(turn)
    return np.concatenate([underside, vessel.rings(vessel.outer_radius(z), z), vessel.rings(*lip)])


def _free_surface(vessel: Vessel, water: Water, impact: Array, rng: np.random.Generator) -> Array:
    """From the wall to the middle. Its mean height is the level, so the meniscus and the waves add no water."""
    level = vessel.level(water.fill)
    radius = float(vessel.inner_radius(level))
    inward = np.concatenate([[0, 0.006, 0.015, 0.03], np.linspace(0.05, 1 - _AXIS, 22)])
    flat = vessel.rings(radius * (1 - inward), np.full(len(inward), level), inside=True)[..., :2]
    waves = np.cos(np.linalg.norm(flat - impact, axis=-1) * rng.uniform(300, 700) + rng.uniform(0, 7)) / 3
    for wavenumber in (25, 60, 110, 200, 330):
        waves += np.sin(flat @ rng.normal(0, wavenumber, 2) + rng.uniform(0, 7)) * (40 / wavenumber) ** 0.4
    rise = water.ripple * waves + water.meniscus * np.exp(-inward[:, None] * radius / _CAPILLARY_LENGTH)
    rise -= np.average(rise.mean(1), weights=(1 - inward) * np.gradient(inward))
    z = np.clip(level + rise, vessel.bottom + 1e-4, vessel.rim - 1e-4)
    return vessel.rings(vessel.inner_radius(z[0]) * (1 - inward[:, None]), z, inside=True)


def _stream(level: float, radius: float, impact: Array, rng: np.random.Generator) -> Array:
    """A twisted, beaded column that curves away towards its source."""
    rise = (STREAM_TOP - level) * np.linspace(0, 1, 110)[:, None] ** 1.6
    beads = sum(np.sin(rise * rng.uniform(100, 700) + rng.uniform(0, 7)) for _ in range(3)) * rng.uniform(0.01, 0.1)
    twist = rng.uniform(0, 0.3) * np.cos(2 * angles(12) + rise * rng.uniform(40, 200))
    column = revolve(radius * (1 + 2 * rise + beads + twist), level - 0.001 + rise)
    column[..., :2] += impact + (rise + 3 * rise**2)[..., None] * rng.normal(0, 0.06, 2)
    return column


def _bubble_cloud(vessel: Vessel, water: Water, impact: Array, rng: np.random.Generator) -> Array:
    depth = min(water.fill * vessel.inner_height, rng.uniform(0.03, 0.14))
    z = vessel.level(water.fill) - depth * rng.random(water.bubbles)
    sizes = np.minimum(log_uniform(rng, 0.0007, 0.002) * rng.lognormal(0, 0.4, len(z)), depth / 2)
    places = impact + rng.normal(0, rng.uniform(0.005, 0.022), (len(z), 2))
    room = np.maximum(vessel.inner_radius(z) * vessel.section.min() - sizes, 0)
    places *= np.minimum(1, room / np.linalg.norm(places, axis=1))[:, None]
    return _spheres(np.column_stack([places, np.clip(z, vessel.bottom + sizes, None)]), sizes)


def _froth(top: Array, count: int, rng: np.random.Generator) -> Array:
    """Floating bubbles gather at the wall."""
    rings = 4 + ((len(top) - 5) * rng.random(count) ** 3).astype(int)
    return _spheres(top[rings, rng.integers(top.shape[1], size=count)], rng.uniform(0.0006, 0.0022, count))


def _spheres(centres: Array, radii: Array) -> Array:
    latitude = np.linspace(-1.55, 1.55, 5)[:, None]
    unit = revolve(np.cos(latitude) * np.ones(6), np.sin(latitude))
    return centres[:, None, None] + radii[:, None, None, None] * unit
