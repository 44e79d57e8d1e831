"""People and robots that reach for the cloth: drawn only, the physics knows just their fingertips."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from perception_core.cloth.parts import Part
from perception_sim.appearance import random_colour
from perception_sim.cloth.patterns import dye, off_white
from perception_sim.cloth.solids import Finish, Material, Solids, unit
from perception_sim.cloth.view import axes_towards

KINDS = ("tongs", "hand", "robot")
_UP = np.array([0, 0, 1.0])


def _dark(rng: np.random.Generator) -> np.ndarray:
    return np.asarray(rng.uniform(0.06, 0.22) + rng.uniform(0, 0.03, 3))


def _skin(rng: np.random.Generator) -> np.ndarray:
    return np.asarray((0.95 - 0.6 * rng.random() ** 2) * np.array([1, 0.76, 0.66]) + rng.normal(0, 0.015, 3))


def _elbow(wrist: np.ndarray, shoulder: np.ndarray, bone: float, pole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The elbow of two equal bones, bent towards `pole`, and the shoulder, which leans in when out of reach."""
    direction = unit(shoulder - wrist)
    reach = min(float(np.linalg.norm(shoulder - wrist)), 1.96 * bone)
    elbow = (
        wrist + direction * reach / 2 + unit(pole - direction * (pole @ direction)) * np.sqrt(bone**2 - reach**2 / 4)
    )
    elbow[2] = max(elbow[2], 0.06)
    return elbow, wrist + direction * reach


class Arm:
    """One arm with its owner, for one frame. The same `seed` gives the same arm in every frame.

    `side` is -1 for an arm that comes from the left and 1 from the right; with `behind` it comes from beyond the table.
    """

    def __init__(self, seed: int, kind: str, tip: np.ndarray, side: float, holding: bool, behind: bool = False) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._kind, self._tip, self._side, self._behind = kind, tip, side, behind
        self._part = Part.HOLDING_ARM if holding else Part.FREE_ARM
        self._opening = rng.uniform(0.35, 1.0) * (not holding)
        base = (side * 0.22, 0.85, 0.5) if behind else (side * 0.95, 0.05, 0.48)
        self._shoulder = rng.normal(base, (0.06, 0.1, 0.08) if behind else (0.12, 0.22, 0.1))
        towards = unit((self._shoulder - tip) * [1, 1, 0])
        pitch = rng.uniform(0.05, 0.75) if rng.random() < 0.7 else rng.uniform(0.7, 1.5)
        # A hand that is high up no longer has to point down at the table.
        pitch -= min(tip[2], 0.6) * rng.uniform(0, 1.1)
        right, down, back = axes_towards(
            towards * np.cos(pitch) + _UP * np.sin(pitch) + rng.normal(0, 0.2, 3) * [1, 1, 0]
        )
        roll = rng.normal(0, 0.8)
        self._axes = np.stack(
            [back, np.sin(roll) * right - np.cos(roll) * down, np.cos(roll) * right + np.sin(roll) * down]
        )
        self._scale = rng.uniform(0.85, 1.25)

    def _at(self, back: float, open_way: float = 0.0, sideways: float = 0.0) -> np.ndarray:
        """A point given from the fingertips: back along the tool, the way the jaws open, and across."""
        return np.asarray(self._tip + self._scale * np.array([back, open_way, sideways]) @ self._axes)

    def _material(self, colour: np.ndarray, gloss: float = 0.1) -> Material:
        return Material(colour, self._part, gloss)

    def _chain(self, solids: Solids, shape: str, points: list[np.ndarray], radius: float, material: Material) -> None:
        for start, end in pairwise(points):
            solids.add(shape, start, end, radius * self._scale, material, across=self._axes[2])

    def add_to(self, solids: Solids) -> None:
        if self._kind == "robot":
            self._robot(solids, self._gripper(solids))
            return
        rng = self._rng
        skin = self._material(_skin(rng), 0.06)
        glove = skin if rng.random() < 0.93 else self._material(dye(rng))
        knuckles = self._tongs(solids) if self._kind == "tongs" else 0.0
        self._person(solids, self._hand(solids, knuckles, glove), skin)

    def _tongs(self, solids: Solids) -> float:
        """Tongs or a clamp; returns how far back the fingers hold them."""
        rng = self._rng
        plastic = self._material(dye(rng), 0.4)
        trim = self._material(_dark(rng), 0.3) if rng.random() < 0.7 else plastic
        jaw, girth = rng.uniform(0.03, 0.09), rng.uniform(0.008, 0.027)
        jaws, width = (plastic, trim)[int(rng.random() < 0.3)], rng.uniform(0.003, 0.007)
        for sign in (-1, 1):
            gap = sign * (0.002 + 0.035 * self._opening)
            self._chain(solids, "box", [self._at(-0.008, gap), self._at(jaw, sign * girth * 0.5)], width, jaws)
            handle = [self._at(jaw + 0.02, sign * girth * 0.6), self._at(jaw + 0.1, sign * rng.uniform(0.015, 0.05))]
            self._chain(solids, "capsule", handle, girth * 0.5, (trim, plastic)[int(rng.random() < 0.4)])
        solids.add("capsule", self._at(jaw + 0.005), self._at(jaw + 0.04), girth, plastic, 1.1, 0.7, self._axes[1])
        self._chain(solids, "box", [self._at(jaw + 0.02, -girth), self._at(jaw + 0.05, girth)], girth * 0.7, trim)
        return float(jaw + 0.035)

    def _hand(self, solids: Solids, start: float, skin: Material) -> np.ndarray:
        """A thumb opposite four fingers, pinching `start` back from the tip; returns the wrist."""
        rng = self._rng
        gap = 0.025 if start else 0.004 + 0.045 * self._opening
        wrist, arch = self._at(start + 0.135, 0.02), rng.uniform(0.02, 0.04)
        solids.add("capsule", self._at(start + 0.075, arch), wrist, 0.04 * self._scale, skin, 0.75, 0.55, self._axes[2])
        thumb = [
            self._at(start, -gap),
            self._at(start + 0.045, -0.022 - gap / 3, 0.012),
            self._at(start + 0.115, 0, 0.015),
        ]
        self._chain(solids, "capsule", thumb, 0.0115, skin)
        curl = rng.uniform(0, 0.025)
        for finger in range(4):
            across, tucked = 0.024 - 0.017 * finger, curl * min(finger, 2)
            joints = [
                self._at(start + tucked, gap - tucked * 0.6, across - 0.02),
                self._at(start + 0.025 + tucked / 4, arch + gap / 2, across - 0.008),
                self._at(start + 0.068, arch + 0.006, across),
            ]
            self._chain(solids, "capsule", joints, 0.009, skin)
        return wrist

    def _person(self, solids: Solids, wrist: np.ndarray, skin: Material) -> None:
        rng = self._rng
        shirt = self._material(_dark(rng) if rng.random() < 0.4 else dye(rng) * rng.uniform(0.5, 1), 0.0)
        shirt = replace(shirt, finish=Finish(rng.choice([0, 2])))
        elbow, shoulder = _elbow(wrist, self._shoulder, 0.31, rng.normal([self._side * 0.3, 0, -1], 0.3))
        solids.add("capsule", wrist, elbow, 0.026, skin, 1.6)
        solids.add("capsule", elbow, shoulder, 0.041, skin, 1.15)
        sleeve = rng.choice([0.12, 0.2, 0.55, 1.5])  # where it starts: 0 at the wrist, 1 at the elbow
        if sleeve < 1:
            stops = np.linspace(sleeve, 1, 4)[:, None]
            cuff = wrist + (elbow - wrist) * stops + rng.normal(0, 0.004, (4, 3))
            for start, end, stop in zip(cuff, cuff[1:], stops[:, 0], strict=False):
                solids.add("capsule", start, end, 0.031 + 0.017 * stop + rng.uniform(0, 0.005), shirt, 1.1)
        solids.add("capsule", elbow + (shoulder - elbow) * max(sleeve - 1, 0), shoulder, 0.05, shirt, 1.2)
        if rng.random() < 0.15:
            watch = wrist + (elbow - wrist) * np.array([[0.05], [0.13]])
            solids.add("cylinder", watch[0], watch[1], 0.032, self._material(_dark(rng)))
        across = np.array([-self._side, 0, 0] if self._behind else [0.3 * self._side, rng.choice([-1, 1]), 0])
        chest = shoulder + 0.17 * across - 0.07 * _UP
        hips = (self._shoulder + 0.17 * across) * [1, 1, 0] - 0.02 * _UP
        shirt = replace(shirt, part=Part.BACKGROUND)
        solids.add("capsule", hips, chest, 0.18, shirt, 1.1, 0.65, across)
        solids.add(
            "capsule", hips - 0.7 * _UP, hips - 0.1 * _UP, 0.14, Material(random_colour(rng) / 2), 1.25, 0.65, across
        )
        solids.add("capsule", chest + 0.24 * _UP, chest + 0.28 * _UP, 0.082, replace(skin, part=Part.BACKGROUND))
        solids.add("capsule", chest + 0.29 * _UP, chest + 0.31 * _UP, 0.088, Material(_dark(rng) * [1.6, 1.2, 1]))

    def _gripper(self, solids: Solids) -> np.ndarray:
        """A parallel or a linkage gripper; returns its flange."""
        rng = self._rng
        shell = self._material((_dark, _dark, dye, off_white)[rng.integers(4)](rng), 0.4)
        fingers = shell if rng.random() < 0.6 else self._material(_dark(rng), 0.3)
        length, knuckle, width = rng.uniform(0.05, 0.12), rng.uniform(0.012, 0.05), rng.uniform(0.005, 0.012)
        for sign in (-1, 1):
            gap = width + 0.04 * self._opening
            bend = self._at(length * 0.7, sign * max(knuckle, gap))
            joints = [
                self._at(-0.01, sign * gap),
                self._at(length * 0.35, sign * gap),
                bend,
                self._at(length, sign * 0.025),
            ]
            self._chain(solids, "box", joints, width, fingers)
        flange = self._at(length + rng.uniform(0.05, 0.1))
        shape, span = ("box", "cylinder", "capsule")[rng.integers(3)], rng.uniform(0.032, 0.06)
        solids.add(shape, self._at(length + 0.02 * (shape == "capsule")), flange, span, shell, 0.9, 0.7, self._axes[1])
        return flange

    def _robot(self, solids: Solids, flange: np.ndarray) -> None:
        rng = self._rng
        paint = self._material((off_white, off_white, off_white, random_colour, dye, _dark)[rng.integers(6)](rng), 0.4)
        joint = paint if rng.random() < 0.3 else self._material(_dark(rng) if rng.random() < 0.7 else dye(rng), 0.3)
        radius, shape = rng.uniform(0.03, 0.058), ("capsule", "cylinder")[rng.integers(2)]
        wrist = flange + self._axes[0] * rng.uniform(0.08, 0.2)
        mount = self._shoulder * [1, 1, rng.uniform(0.5, 1.2)]
        elbow, shoulder = _elbow(wrist, mount, rng.uniform(0.3, 0.42), rng.normal([0, 0.3, 0.7], 0.5))
        points = [flange, wrist, elbow, shoulder, shoulder * [1, 1, 0] - 0.7 * _UP]
        for index, (start, end) in enumerate(pairwise(points)):
            girth = radius * (0.85 + 0.15 * index)
            solids.add(shape, start, end, girth, paint, 1.1)
            ring = start + (end - start) * rng.uniform(0, 0.6)
            solids.add("cylinder", ring, ring + unit(end - start) * rng.uniform(0.01, 0.06), girth * 1.12, joint)
            axle = unit(self._axes[2] + rng.normal(0, 0.3, 3)) * girth * 1.2
            solids.add("cylinder", end - axle, end + axle, girth * 1.15, (paint, joint)[rng.integers(2)])
