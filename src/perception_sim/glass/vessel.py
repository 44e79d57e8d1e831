"""The shapes of vessels. Metres; the vessel stands on z = 0 with its axis along z."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

KINDS = {"tumbler": 0.42, "curved": 0.1, "jar": 0.15, "beaker": 0.07, "plastic": 0.12, "cylinder": 0.1, "stemmed": 0.04}
"""Each kind's share of the random vessels."""

# Closer together at the top, where threads and lips are.
_PROFILE = np.concatenate([np.linspace(0, 0.78, 40, endpoint=False), np.linspace(0.78, 1, 24)])
_SEGMENTS = 96
_QUARTER_TURN = np.linspace(0, np.pi / 2, 6)


@dataclass(frozen=True)
class Vessel:
    kind: str
    heights: Array
    """Where the outer profile is given, from the table to the rim."""
    radii: Array
    wall: float
    bottom: float
    """The height of the inner bottom."""
    inner_fillet: float
    outer_fillet: float
    punt: float
    """How far the underside arches up."""
    section: Array
    """The cross-section, as a factor on the radius at evenly spaced angles."""
    section_top: float = np.inf
    """Above this height the vessel is round."""
    round_inside: bool = False

    @property
    def rim(self) -> float:
        return float(self.heights[-1])

    @property
    def inner_height(self) -> float:
        return self.rim - self.bottom

    def level(self, fill: float) -> float:
        return self.bottom + fill * self.inner_height

    def outer_radius(self, z: ArrayLike) -> Array:
        return np.interp(np.asarray(z, float), self.heights, self.radii) - _rounding(z, self.outer_fillet)

    def inner_radius(self, z: ArrayLike) -> Array:
        z = np.asarray(z, float)
        radius = np.interp(z, self.heights, self.radii) - self.wall - _rounding(z - self.bottom, self.inner_fillet)
        return np.maximum(radius, 1e-3)

    def outer_heights(self) -> Array:
        return np.union1d(self.heights, self.outer_fillet * (1 - np.cos(_QUARTER_TURN)))

    def inner_heights(self) -> Array:
        fillet = self.bottom + self.inner_fillet * (1 - np.cos(_QUARTER_TURN))
        return np.union1d(self.heights[self.heights > self.bottom], fillet)

    def rings(self, radius: ArrayLike, z: ArrayLike, inside: bool = False) -> Array:
        """Points (rings, angles, 3) of this cross-section. Arguments are (rings,) or (rings, angles)."""
        radius, z = (np.asarray(value, float).reshape(len(np.atleast_1d(value)), -1) for value in (radius, z))
        shaped = np.clip((self.section_top - z) / (0.08 * self.rim), 0, 1) * (not (inside and self.round_inside))
        return revolve(radius * (1 + shaped * (self.section - 1)), z)

    def volumes(self, fills: Array) -> Array:
        """Cubic metres up to each of `fills`, which rise from 0 in small steps."""
        rings = self.rings(self.inner_radius(z := self.bottom + fills * self.inner_height), z, inside=True)
        areas = np.pi * (rings[..., :2] ** 2).sum(-1).mean(-1)
        return np.concatenate([[0], np.cumsum((areas[1:] + areas[:-1]) / 2 * np.diff(z))])


def angles(count: int) -> Array:
    return np.linspace(0, 2 * np.pi, count, endpoint=False, dtype=np.float64)


def revolve(radius: Array, z: Array) -> Array:
    """Points about the z axis; the last axis of `radius` runs once around it."""
    turn = angles(radius.shape[-1])
    return np.stack(np.broadcast_arrays(radius * np.cos(turn), radius * np.sin(turn), z), -1)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def drinking_glass(rng: np.random.Generator) -> Vessel:
    """A plain round tumbler of 250 to 450 ml."""
    while True:
        height, radius = rng.uniform(0.095, 0.14), rng.uniform(0.031, 0.042)
        radii = radius * (1 - rng.uniform(0, 0.2) * (1 - _PROFILE))
        wall, bottom = rng.uniform(0.0018, 0.003), rng.uniform(0.006, 0.014)
        glass = Vessel("tumbler", height * _PROFILE, radii, wall, bottom, 0.004, 0.002, 0.001, np.ones(_SEGMENTS))
        if 250e-6 <= glass.volumes(np.linspace(0, 1, 100))[-1] <= 450e-6:
            return glass


def random_vessel(rng: np.random.Generator) -> Vessel:
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    radius = rng.uniform(0.026, 0.048)
    slenderness = {"cylinder": (2.3, 5.0), "jar": (0.85, 2.5), "stemmed": (1.7, 2.8)}.get(kind, (0.9, 2.4))
    if kind == "cylinder":
        radius *= 0.75
    height = 2 * radius * rng.uniform(*slenderness)
    wall, bottom = rng.uniform(0.0012, 0.004), rng.uniform(0.004, 0.02)
    if kind in ("beaker", "plastic") or (kind == "cylinder" and rng.random() < 0.6):
        wall = rng.uniform(0.0004, 0.002)
        bottom = wall + rng.uniform(0.001, 0.004)
    elif kind == "jar":
        bottom = rng.uniform(0.004, 0.009)
    elif kind == "stemmed":
        wall, bottom = wall / 2, height * rng.uniform(0.2, 0.45)
    bottom = bottom if kind == "stemmed" else min(bottom, 0.22 * height)
    radii = radius * _profile(kind, bottom / height, rng)
    if rng.random() < 0.5:
        # Moulded glass is never quite even, and the picture through it wavers.
        radii += log_uniform(rng, 1e-5, 1.2e-4) * np.convolve(rng.normal(size=len(radii)), np.hanning(7) / 2, "same")
    outer_fillet = min(rng.uniform(0.001, 0.012 if kind == "jar" else 0.005), 1.5 * bottom)
    inner_fillet = max(log_uniform(rng, 0.0015, 0.012), outer_fillet)
    punt = min(bottom, 0.012) * rng.uniform(0, 0.55)
    vessel = Vessel(kind, height * _PROFILE, radii, wall, bottom, inner_fillet, outer_fillet, punt, np.ones(_SEGMENTS))
    return _faceted(vessel, rng) if kind in ("tumbler", "jar", "curved") and rng.random() < 0.28 else vessel


def _profile(kind: str, bottom: float, rng: np.random.Generator) -> Array:
    """The outer radius at the heights `_PROFILE`, about 1 at its widest."""
    t = _PROFILE
    taper = {"plastic": rng.uniform(0.1, 0.4), "tumbler": 0.38 * rng.random() ** 2}.get(kind, rng.uniform(-0.02, 0.08))
    profile = 1 - taper * (1 - t)
    if kind == "curved":
        knots = np.linspace(0, 1, 4)
        profile = np.polyval(np.polyfit(knots, rng.uniform((0.55, 0.75, 0.8, 0.7), (0.95, 1.05, 1.05, 1.05)), 3), t)
    if kind == "stemmed":
        up = np.clip((t - bottom + 0.03) / (1.03 - bottom), 0, 1)
        bowl = np.sin(up ** rng.uniform(0.5, 0.9) * rng.uniform(1.3, 2.3))
        profile = np.maximum(np.maximum(bowl, rng.uniform(0.1, 0.2)), 0.8 * np.exp(-((t / 0.035) ** 2)))
    if kind == "jar":
        neck, shoulder = rng.uniform(0.76, 0.9), rng.uniform(0.06, 0.3)
        profile += rng.uniform(-0.1, 0.12) * np.sin(np.pi * np.clip(t / neck, 0, 1) ** rng.uniform(0.7, 2))
        narrowing = 0.5 - 0.5 * np.cos(np.pi * np.clip((t - neck) / shoulder + 1, 0, 1) ** 1.5)
        profile *= 1 - rng.uniform(0.05, 0.4) * narrowing
    if kind == "jar" or (kind == "cylinder" and rng.random() < 0.5):
        start = rng.uniform(0.84, 0.93)
        threads = np.sin(np.pi * rng.integers(2, 4) * (t - start) / (1 - start)) ** 2
        profile += rng.uniform(0.015, 0.05) * threads * (t > start)
    if kind in ("beaker", "plastic") or rng.random() < 0.1:
        profile += rng.uniform(0.02, 0.09) * np.exp((t - 1) / 0.02)
    if rng.random() < (0.6 if kind == "plastic" else 0.08):
        for ridge in rng.uniform(0.1, 0.9, rng.integers(1, 6)):
            profile += rng.uniform(-0.02, 0.02) * np.exp(-(((t - ridge) / 0.015) ** 2))
    return profile


def _faceted(vessel: Vessel, rng: np.random.Generator) -> Vessel:
    sides = int(rng.choice([4, 4, 4, 6, 6, 8, 9, 12, 16]))
    half = np.pi / sides
    polygon = np.cos(half) / np.cos((angles(_SEGMENTS) + rng.uniform(0, 2 * np.pi)) % (2 * half) - half)
    corner = np.cos(half) + (1 - np.cos(half)) * rng.uniform(0.6, 1)
    top = vessel.rim * rng.uniform(0.45, 0.85) if vessel.kind == "jar" or rng.random() < 0.5 else np.inf
    section = np.minimum(polygon, corner) / corner
    round_inside = bool(sides > 6 and vessel.radii.max() * (1 - section.min()) < 0.8 * vessel.wall)
    return replace(vessel, section=section, section_top=top, round_inside=round_inside)


def _rounding(above: ArrayLike, fillet: float) -> Array:
    """How far a rounded corner lies inside the sharp one, at a height above the corner."""
    height = np.clip(np.asarray(above, float), 0, fillet)
    # As a difference of two squares, this could round to below zero.
    return fillet - np.sqrt(height * (2 * fillet - height))
