"""One randomised picture of a simulated snapshot, or of a scene with no cloth in it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import cv2
import numpy as np

from perception_core.cloth.parts import Part
from perception_core.cloth.states import CLASSES, STATES, UNKNOWN
from perception_sim.appearance import Appearance, random_colour, smooth_noise
from perception_sim.cloth.arms import KINDS, Arm
from perception_sim.cloth.motion import Motion
from perception_sim.cloth.patterns import Textile, dye
from perception_sim.cloth.renderer import Renderer
from perception_sim.cloth.solids import SHAPES, Finish, Material, Solids, unit
from perception_sim.cloth.stage import Stage
from perception_sim.cloth.view import random_view

_LARGEST_FRAME = (256, 192)
_CLEARANCE = 0.04  # m between the cloth and a hand placed at random
_LEAST_CLOTH = 0.003  # share of the frame; with less in view, as behind an arm, the label would be a guess
# In the order of CLASSES. The states that take most shapes, and most of a real run, come most often.
_SHARES = np.array([15, 13, 8, 16, 12, 6.5, 6.5, 5, 6, 7, 8]) / 100


class Picture(NamedTuple):
    rgb: np.ndarray
    parts: np.ndarray
    state: str


def _placed(rng: np.random.Generator, motion: Motion, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """The cloth and hands, centred on the table and turned; people mostly work square to its edges."""
    quarter_turns = rng.choice(4, p=(0.39, 0.11, 0.39, 0.11))
    yaw = quarter_turns * np.pi / 2 + rng.normal(0, 0.09) if rng.random() < 0.82 else rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    cloth = motion.vertices[frame].astype(np.float64)
    centre, scale = cloth.mean(axis=(0, 1)) * [1, 1, 0], np.exp(rng.uniform(-0.2, 0.2))
    return (cloth - centre) @ turn * scale, (motion.hands[frame] - centre) @ turn * scale


def _free_hand(rng: np.random.Generator, cloth: np.ndarray, recorded: np.ndarray, side: float) -> np.ndarray:
    """Where a hand that holds nothing is: as simulated, just off a corner, or anywhere above the table."""
    choice = rng.random()
    if choice < 0.2:
        return recorded
    if choice < 0.55:
        corners = cloth[[0, 0, -1, -1], [0, -1, 0, -1]]
        corner = corners[np.argsort(corners[:, 0] * side)[-rng.integers(1, 3)]]
        away = unit(np.array([side * rng.uniform(-0.3, 1), rng.normal(0, 0.5), rng.uniform(0.1, 1)]))
        tip = corner + away * rng.uniform(0.04, 0.14)
    else:
        tip = np.array([side * rng.uniform(0, 0.5), rng.normal(0, 0.15), rng.uniform(0.06, 0.45)])
    while np.linalg.norm(cloth - tip, axis=-1).min() < _CLEARANCE:
        tip[2] += _CLEARANCE
    return np.asarray(tip)


def _add_arms(rng: np.random.Generator, solids: Solids, cloth: np.ndarray, hands: np.ndarray, held: np.ndarray) -> None:
    kind, behind, seed = KINDS[rng.choice(3, p=(0.42, 0.2, 0.38))], rng.random() < 0.15, int(rng.integers(1 << 30))
    sides = np.array([-1, 1]) * (1 if hands[0, 0] < hands[1, 0] else -1)
    if held.sum() == 1 and rng.random() < 0.3:
        sides = -sides
    presence = 0.25 if held.any() else rng.choice([0, 0.5, 1], p=(0.25, 0.4, 0.35))
    # The hardest frames are those in which both hands have just let go, or are about to close.
    as_simulated = held | (not held.any() and rng.random() < 0.45)
    for hand, side in enumerate(sides):
        if as_simulated[hand] or rng.random() < presence:
            tip = hands[hand] if as_simulated[hand] else _free_hand(rng, cloth, hands[hand], side)
            # Two robots match, and so do the two arms of one person behind the table.
            own_seed = seed + hand * (kind != "robot" and not behind)
            Arm(own_seed, kind, tip, side, bool(held[hand]), behind).add_to(solids)


def _frame_size(rng: np.random.Generator) -> tuple[int, int]:
    aspect = (1.0, 4 / 3, 16 / 9, np.exp(rng.uniform(-0.1, 0.65)), rng.uniform(0.56, 2.2))[
        rng.choice(5, p=(0.12, 0.22, 0.26, 0.35, 0.05))
    ]
    height = min(_LARGEST_FRAME[1], _LARGEST_FRAME[0] / aspect)
    return round(height * aspect), round(height)


def _no_table(rng: np.random.Generator, appearance: Appearance, size: tuple[int, int]) -> Picture:
    """A room, a floor or a wall, static, or a lens that is covered, dazzled or far out of focus."""
    kind = rng.choice(5, p=(0.45, 0.13, 0.07, 0.15, 0.2))
    if kind == 0:
        image = appearance.photo(rng, size)
    elif kind == 1:
        image = appearance.texture(rng, size)
    elif kind == 2:
        cells = (int(size[0] * (fineness := rng.uniform(0.1, 1))), int(size[1] * fineness))
        grain = np.dstack([smooth_noise(rng, size, cells) for _ in range(rng.choice([1, 3]))])
        image = random_colour(rng) + grain * rng.uniform(0.02, 0.4)
    else:
        glow = 1 + rng.uniform(0, 0.3) * smooth_noise(rng, size, (3, 3))
        image = random_colour(rng) * glow[..., None] * rng.choice([0, 0.1, 0.4, 1, 4])
        if kind == 3:  # something close to the lens, with the room showing past its blurred edge
            cover = np.clip(2 * smooth_noise(rng, size, (2, 3)) + rng.uniform(0, 3), 0, 1)[..., None]
            image = cover * image + (1 - cover) * appearance.photo(rng, size)
    rgb = (np.clip(image, 0, 1) * 255).astype(np.uint8)
    return Picture(rgb, np.full(rgb.shape[:2], Part.BACKGROUND, np.uint8), UNKNOWN)


def _add_other_things(rng: np.random.Generator, solids: Solids) -> None:
    """Books, boxes, cups and balls where the cloth would lie."""
    for _ in range(rng.choice([0, 0, 1, 1, 2, 4])):
        shape, radius, place = SHAPES[rng.integers(3)], rng.uniform(0.03, 0.16), rng.normal(0, 0.1, 2)
        material = Material(dye(rng), gloss=rng.uniform(0, 0.5), finish=Finish(rng.choice([0, 2])))
        start = (*place, radius * 0.6 * (shape == "capsule"))
        end = (*place, start[2] + rng.uniform(0.025, 0.07 if rng.random() < 0.5 else 0.25))
        solids.add(shape, start, end, radius, material, 1, rng.uniform(0.6, 1.0), (*rng.normal(0, 1, 2), 0))


def _picture(
    renderer: Renderer, rng: np.random.Generator, appearance: Appearance, motion: Motion, frame: int, empty: bool
) -> Picture:
    size, oversampling = _frame_size(rng), renderer.size[0] // _LARGEST_FRAME[0]
    if empty and rng.random() < 0.35:
        return _no_table(rng, appearance, size)
    cloth, hands = _placed(rng, motion, frame)
    width, depth = (np.linalg.norm(np.diff(edge, axis=0), axis=1).sum() for edge in (cloth[0], cloth[:, 0]))
    subject = np.vstack([cloth.reshape(-1, 3), hands[motion.holding[frame]] + [0, 0, rng.uniform(0, 0.12)]])
    view = random_view(rng, subject, (width * depth) ** 0.5, size[0] / size[1])
    stage = Stage.sample(rng, appearance, cloth * (0.05 if empty else 1), size, renderer.lights)
    solids = stage.furniture.copy()
    if empty:
        _add_other_things(rng, solids)
    _add_arms(rng, solids, cloth, hands, motion.holding[frame] & (not empty))
    renderer.dress(stage, Textile.sample(rng, appearance))
    rgb, parts = renderer.draw(view, (size[0] * oversampling, size[1] * oversampling), solids, None if empty else cloth)
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.45:  # a small or soft source
        shrink = rng.uniform(0.42, 0.9)
        rgb = cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return Picture(rgb, parts[::oversampling, ::oversampling], UNKNOWN if empty else STATES[motion.states[frame]])


def pictures(
    rng: np.random.Generator, appearance: Appearance, motions: Sequence[Motion], count: int, draft: bool = False
) -> Iterator[Picture]:
    """`count` pictures of the frames of `motions`, each with a look and a scene of its own."""
    frames = [(motion, frame) for motion in motions for frame in range(len(motion))]
    states = np.concatenate([motion.states for motion in motions])
    weights = _SHARES[states] / np.bincount(states)[states]
    if draft:
        renderer = Renderer(_LARGEST_FRAME, lights=4, contact_taps=5, jitter=False, tile=320)
    else:
        renderer = Renderer((2 * _LARGEST_FRAME[0], 2 * _LARGEST_FRAME[1]), lights=12, contact_taps=10, jitter=True)
    with closing(renderer):
        while count:
            motion, frame = frames[rng.choice(len(frames), p=weights / weights.sum())]
            empty = rng.random() < _SHARES[CLASSES.index(UNKNOWN)]
            with renderer.context:
                picture = _picture(renderer, rng, appearance, motion, frame, empty)
            if empty or np.mean(picture.parts >= Part.CLOTH_LYING) > _LEAST_CLOTH:
                count -= 1
                yield picture
