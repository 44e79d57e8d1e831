"""Books and cabinets of random size and looks.

Each is built in the frame of its closed face: the origin at the centre, z out of it, and any hinge along y at -x.
"""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.grasp import ARUCO_NUMBERS, TAB_LENGTH, Grasp, Ridge
from perception_core.articulation.markers.printing import sticker
from perception_core.geometry import Floats, moved, transform
from perception_sim.appearance import Image, random_colour
from perception_sim.articulated import artwork
from perception_sim.solids import LOOKS_ONLY, THING, add_box, add_print, add_rod, placed

Kind = Literal["book", "door", "drawer"]
KINDS: tuple[Kind, ...] = ("book", "door", "drawer")
Marking = Literal["aruco", "qr", "none"]
JOINT, PART = "opening", "part"

_PIXELS_PER_METRE = 1400
_PANEL = 0.018
_SHADE = (0.05, 0.045, 0.04)
"""The renderer has no ambient occlusion, so the dark of a gap is painted in."""
_GRASP = Grasp()


@dataclass(frozen=True)
class Specimen:
    """A body that is still to be placed."""

    body: Any
    size: Floats
    """Of the face that moves, along x and y."""
    extent: Floats
    """(2, 3): the corners of a box around all of it."""
    hinge: Floats | None
    """A point on the hinge; None for a drawer."""
    face_T_marker: Floats

    def corners(self) -> Floats:
        return np.array([(x, y, 0) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]) * np.append(self.size / 2, 0)


def add_book(spec: mujoco.MjSpec, rng: np.random.Generator, marking: Marking) -> Specimen:
    height = rng.uniform(0.12, 0.32)
    width = min(height * (rng.uniform(0.62, 0.8) if rng.random() < 0.88 else rng.uniform(0.95, 1.3)), 0.26)
    thickness, hard = np.exp(rng.uniform(np.log(0.004), np.log(0.05))), rng.random() < 0.5
    board, overhang = (0.002, 0.003) if hard and thickness > 0.008 else (0.001, 0.0003)
    x, y, spine = width / 2, height / 2, rng.uniform(0.0005, 0.004)
    art, paper = artwork.cover(rng, _pixels(width, height)), add_print(spec, artwork.page(rng, _pixels(x, y)))
    binding, hinge = art[:, :3].mean(axis=(0, 1)), np.array([spine - x, 0, -board / 2])
    body = spec.worldbody.add_body()
    body.add_freejoint()
    block = add_box(body, (-x, -y, -thickness), (x, y, -board), density=700, **THING)
    block.friction[0], block.priority, block.group = rng.uniform(0.3, 0.7), 1, 3
    add_box(body, (-x, -y, -thickness), (x, y, board - thickness), binding, **LOOKS_ONLY)
    add_box(body, (-x, -y, -thickness), (hinge[0], y, 0), binding, **LOOKS_ONLY)
    pages = (hinge[0], overhang - y, board - thickness), (x - overhang, y - overhang, -board)
    add_box(body, *pages, material=paper, **LOOKS_ONLY)
    part = body.add_body(name=PART)
    # A stiffer spine would lift a thin book instead of opening, as it does in life.
    lifting = 9.81 * 700 * width * height * (thickness - board) * x
    friction = min(rng.uniform(0.002, 0.02), 0.3 * lifting)
    part.add_joint(name=JOINT, pos=hinge, axis=(0, -1, 0), range=(0, np.pi), frictionloss=friction, armature=2e-5)
    printed = add_print(spec, art, rng.uniform(0, 0.3))
    add_box(part, (hinge[0], -y, -board / 2), (x, y, 0), material=printed, density=700, **THING)
    add_box(part, (hinge[0], -y, -board), (x, y, -board / 2), (0.92, 0.9, 0.86), density=700, **THING)
    # The tab stands at the fore-edge, with room for the marker above or below it.
    side, slack = rng.choice([-1, 1]), min(y - 0.05, 0.2 * height)
    along = rng.uniform(-slack, slack) + side * _GRASP.offset / 2
    tab, half = part.add_body(pos=(x, along, 0)), _GRASP.thickness / 2
    tape = {"stiffness": rng.uniform(0.0002, 0.001), "damping": 2e-4, "armature": 1e-5}
    tab.add_joint(axis=(0, 1, 0), range=(0, 3.5), **tape)
    add_box(tab, (-TAB_LENGTH, -half, 0), (0, half, 0.035), random_colour(rng), mass=0.006, **THING)
    at = (
        x - sticker("qr" if marking == "qr" else "aruco").side / 2 - rng.uniform(0.001, 0.004),
        along - side * _GRASP.offset,
        0,
    )
    face_T_marker = transform(at, Rotation.from_euler("z", (side < 0) * np.pi))
    face_T_marker = _add_marker(spec, part, face_T_marker, marking, rng, ridge="tab")
    return Specimen(body, np.array([width, height]), np.array([(-x, -y, -thickness), (x, y, 0)]), hinge, face_T_marker)


def add_cabinet(spec: mujoco.MjSpec, rng: np.random.Generator, marking: Marking, kind: Kind) -> Specimen:
    """Its fronts lie flush with a frame or over the carcass, in a row of doors or a stack of drawers."""
    door = kind == "door"
    width = rng.uniform(0.16, 0.3) if door else rng.uniform(0.22, 0.42)
    height = rng.uniform(max(0.24, 1.15 * width), 0.42) if door else rng.uniform(0.11, 0.16)
    half, gap = np.array([width, height]) / 2, rng.uniform(0.002, 0.004)
    count = rng.integers(1, 3 if door else 4)
    pitch = (-(width + gap), 0, 0) if door and rng.random() < 0.3 else (width + gap, 0, 0)
    places = np.outer(np.arange(count) - (not door) * rng.integers(count), pitch if door else (0, height + gap, 0))
    rim = rng.uniform(0.018, 0.04) + gap if rng.random() < 0.5 else 0.0
    opening = np.array([places.min(axis=0)[:2] - half, places.max(axis=0)[:2] + half])
    low, high = opening + np.array([[-rim], [rim]])
    front = artwork.surface(rng, _pixels(*half))
    colour = front.mean(axis=(0, 1)) if rng.random() < 0.7 else random_colour(rng)
    body, depth = spec.worldbody.add_body(), rng.uniform(0.25, 0.35)
    add_box(body, (*low, -depth), (*high, -_PANEL - 0.002), colour, **THING)
    add_box(body, (*opening[0], -_PANEL - 0.002), (*opening[1], -_PANEL - 0.001), _SHADE, **LOOKS_ONLY)
    if rim:
        _add_frame(body, opening + np.array([[-gap], [gap]]), rim - gap, 0, colour, **THING)
        _add_frame(body, opening, gap, -0.0015, _SHADE, **LOOKS_ONLY)
    along = np.eye(2)[int(not door)]
    for start in sorted(places[:, :2].tolist())[1:]:
        corner = start - half
        add_box(
            body,
            (*(corner - gap * along), -_PANEL),
            (*(corner + 2 * half * (1 - along)), -0.0015),
            _SHADE,
            **LOOKS_ONLY,
        )
    if rng.random() < 0.3:
        _rout(front, round(0.022 * _PIXELS_PER_METRE / 2))
    material, metal = add_print(spec, front), random_colour(rng)
    if door:
        at = (half[0] - rng.uniform(0.03, 0.045) - _GRASP.offset, rng.uniform(-1, 1) * (half[1] - 0.09), 0)
        face_T_marker = transform(at, Rotation.from_euler("z", -np.pi / 2))
    else:
        face_T_marker = transform((0, rng.uniform(0.024, 0.027) - _GRASP.offset, 0))
    part, hinge = body.add_body(name=PART), np.array([-half[0], 0, rng.uniform(0, 0.003)]) if door else None
    if door:
        joint = {"pos": hinge, "axis": (0, -1, 0), "range": (0, 2.9), "frictionloss": rng.uniform(0.05, 0.4)}
    else:
        slide = {"type": mujoco.mjtJoint.mjJNT_SLIDE, "axis": (0, 0, 1), "range": (0, depth - 0.05)}
        joint = {**slide, "frictionloss": rng.uniform(2, 8), "armature": rng.uniform(0.5, 3)}
        add_box(part, (*(0.012 - half), 0.03 - depth), (*(half - 0.012), -_PANEL), 0.8 * colour, **LOOKS_ONLY)
    part.add_joint(name=JOINT, **joint)
    body.name = "carcass"
    spec.add_exclude(bodyname1=body.name, bodyname2=PART)
    length = rng.uniform(0.04, 0.06)
    for place in places:
        owner = body if place.any() else part
        sides = place + np.array([(*-half, -_PANEL), (*half, 0)])
        add_box(owner, *sides, material=material, density=600, **THING)
        # A neighbouring door mirrors this one.
        mirror = (-1, 1, 1) if door and place.any() else 1
        ends = moved(face_T_marker, [(end, _GRASP.offset, z) for z in (_GRASP.height, 0) for end in (-length, length)])
        for start, end in ((0, 1), (0, 2), (1, 3)):
            add_rod(
                owner, place + mirror * ends[start], place + mirror * ends[end], _GRASP.thickness / 2, metal, **THING
            )
    face_T_marker = _add_marker(spec, part, face_T_marker, marking, rng, ridge="bar")
    return Specimen(body, 2 * half, np.array([(*low, -depth), (*high, 0)]), hinge, face_T_marker)


def _add_frame(body: Any, opening: Floats, width: float, front: float, colour: Any, **options: Any) -> None:
    low, high = opening + np.array([[-width], [width]])
    for start, end in ((low, (low[0] + width, high[1])), (low, (high[0], low[1] + width))):
        for corners in (np.array([start, end]), low + high - np.array([start, end])):
            add_box(body, (*corners[0], -_PANEL - 0.002), (*corners[1], front), colour, **options)


def _add_marker(
    spec: mujoco.MjSpec, part: Any, intended: Floats, marking: Marking, rng: np.random.Generator, ridge: Ridge
) -> Floats:
    """The printed sheet's card, stuck on a little crooked. Returns face_T_marker."""
    face_T_marker = intended @ transform((*rng.normal(0, 0.001, 2), 0), Rotation.from_euler("z", rng.normal(0, 0.03)))
    number = int(rng.choice(ARUCO_NUMBERS[ridge]))
    if marking != "none":
        cells, side = sticker(marking, number, Grasp(ridge=ridge))
        picture = np.kron(cells / 255, np.ones((256 // len(cells),) * 2))[..., None].repeat(3, axis=2)
        holder, material = part.add_body(**placed(face_T_marker)), add_print(spec, 0.06 + 0.88 * picture, 0)
        add_box(holder, (-side / 2, -side / 2, 0), (side / 2, side / 2, 0.0002), material=material, **LOOKS_ONLY)
        reach = _GRASP.offset - _GRASP.thickness / 2
        add_box(holder, (-side / 2, side / 2, 0), (side / 2, reach, 0.0002), np.full(3, 0.94), **LOOKS_ONLY)
    return face_T_marker


def _rout(front: Image, margin: int) -> None:
    """A shallow decorative groove, which is no gap."""
    groove = np.ones(front.shape[:2], np.float32)
    cv2.rectangle(groove, (margin, margin), (front.shape[1] - margin, front.shape[0] - margin), 0.78, 2)
    front *= groove[..., None]


def _pixels(width: float, height: float) -> tuple[int, int]:
    return round(width * _PIXELS_PER_METRE), round(height * _PIXELS_PER_METRE)
