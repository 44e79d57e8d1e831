"""A table with an arm, a camera, clutter, and one thing to open."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.cell import Cell, load_cell
from perception_core.arm.profile import Arm, load_arm
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, inverse, moved, transform, unit
from perception_sim.appearance import random_colour
from perception_sim.articulated import artwork
from perception_sim.articulated.specimens import JOINT, KINDS, PART, Kind, Marking, Specimen, add_book, add_cabinet
from perception_sim.contact_arm import ContactArm
from perception_sim.depth_camera import SIZE, Depth, DepthCamera, Picture
from perception_sim.solids import LOOKS_ONLY, SHAPES, THING, add_box, add_print, add_rod, new_spec, placed

CAMERA_FRAME = "sim_camera_color_optical_frame"
_BEARING, _PARKED = np.radians([-35, 70])
"""Of the work and of the waiting hand, seen from the arm's base."""
_BOOK_REACH, _CABINET_REACH, _CABINET_HEIGHT = 0.52, 0.55, 0.27
_CALIBRATION_ERROR = (0.0005, np.radians(0.03))
"""On each axis."""
_AWAY = (0, 0, -3)


class Scene:
    """The seed fixes the camera and the room. `put` sets a new object there. Only `frame` is for a skill's eyes."""

    def __init__(
        self, kind: Kind, seed: int, marking: Marking = "aruco", robot: str = "fr3", cell: Cell | None = None
    ) -> None:
        self.kind, self.marking, self.cell, self._seed = kind, marking, cell or load_cell("sim"), seed
        rng = self._stream(0)
        arm = load_arm(robot)
        self.arm = ContactArm(arm, _parked(arm), self.cell.tool.matrix(), rng, stiff=robot == "gen3")
        self._base_T_work = transform((0, 0, self.cell.table_height), Rotation.from_euler("z", _BEARING))
        self.camera = DepthCamera(self._base_T_work @ _camera_pose(kind, rng), rng)
        shift, turn = (spread * rng.standard_normal(3) for spread in _CALIBRATION_ERROR)
        self.calibration = self.camera.world_T_camera @ transform(shift, Rotation.from_rotvec(turn))
        """base_T_camera, as the user would have measured it."""
        self.number = -1
        self.put()

    def close(self) -> None:
        self.camera.close()

    def put(self) -> None:
        """Replace the object with the next."""
        self.number += 1
        rng, book, base_T_face = self._stream(2 + self.number), self.kind == "book", None
        while base_T_face is None:
            spec = new_spec()
            self.arm.add_to(spec)
            self.camera.add_to(spec)
            self._add_room(spec, self._stream(1))
            specimen = add_book(spec, rng, self.marking) if book else add_cabinet(spec, rng, self.marking, self.kind)
            base_T_face = self._place(spec, specimen, rng)
        self.specimen, self.base_T_face = specimen, base_T_face
        self._add_clutter(spec, rng)
        _add_person(spec, rng)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.arm.enter(self.model, self.data)
        self.camera.enter(self.model)
        self._exposed: tuple[Floats, tuple[Picture, Depth]] | None = None

    @property
    def opening(self) -> float:
        """Radians or metres."""
        return float(self.data.joint(JOINT).qpos[0])

    def base_T_part(self) -> Floats:
        """The face, wherever it has moved."""
        part = self.data.body(PART)
        return transform(part.xpos, Rotation.from_matrix(part.xmat.reshape(3, 3)))

    def shift(self) -> float:
        """How far any corner of the book or carcass is from where it was put."""
        body = self.model.body(PART).parentid[0]
        corners = self.specimen.corners()
        now = corners @ self.data.xmat[body].reshape(3, 3).T + self.data.xpos[body]
        return float(np.linalg.norm(now - moved(self.base_T_face, corners), axis=1).max())

    def is_held(self) -> bool:
        """Whether the fingers are closed on something."""
        return self.arm.gripper.stalled and not self.arm.gripper.moving

    def pose_for(self, opening: float, base_T_hand: Floats | None) -> None:
        """Set the joint, and a person's hand, which touches nothing."""
        joint = self.data.joint(JOINT)
        joint.qpos[0], joint.qvel[0] = opening, 0
        hand = placed(transform(_AWAY) if base_T_hand is None else base_T_hand)
        self.data.mocap_pos[0], self.data.mocap_quat[0] = hand["pos"], hand["quat"]
        mujoco.mj_kinematics(self.model, self.data)

    def frame(self) -> RgbdFrame:
        state = np.append(self.data.qpos, self.data.mocap_pos)
        # Rendering is slow, and a still scene differs only in its noise.
        if self._exposed is None or np.abs(state - self._exposed[0]).max() > 1e-4:
            self._exposed = state, self.camera.expose(self.data)
        rgb, depth = self.camera.sense(*self._exposed[1])
        return RgbdFrame(self.arm.time, rgb, depth, self.camera.lens, CAMERA_FRAME, self.calibration)

    def _stream(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, KINDS.index(self.kind), number])

    def _place(self, spec: mujoco.MjSpec, specimen: Specimen, rng: np.random.Generator) -> Floats | None:
        """Anywhere that the camera sees the whole face. None if it fits nowhere."""
        camera_T_base = inverse(self.camera.world_T_camera)
        for spread in np.linspace(1, 0, 50):
            shift = spread * rng.uniform(-1, 1, 3)
            if self.kind == "book":
                at = (_BOOK_REACH + 0.06 * shift[0], 0.08 * shift[1], -specimen.extent[0, 2])
                work_T_face = transform(at, Rotation.from_euler("z", rng.uniform(-np.pi, np.pi)))
            else:
                flipped = self.kind == "door" and rng.random() < 0.5
                below = specimen.extent[1, 1] if flipped else -specimen.extent[0, 1]
                at = (_CABINET_REACH + 0.04 * shift[0], 0.07 * shift[1], max(_CABINET_HEIGHT + 0.05 * shift[2], below))
                facing = Rotation.from_euler("zxz", (flipped * np.pi, np.pi / 2, rng.uniform(-0.1, 0.4) - np.pi / 2))
                work_T_face = transform(at, facing)
            base_T_face = self._base_T_work @ work_T_face
            pixels = self.camera.lens.project(moved(camera_T_base @ base_T_face, specimen.corners()))
            if (pixels > 15).all() and (pixels < np.subtract(SIZE, 15)).all():
                break
        else:
            return None
        specimen.body.pos, specimen.body.quat = placed(base_T_face).values()
        if self.kind != "book" and at[2] > below + 0.001:
            # A plinth, set back from the front.
            (left, bottom, back), (right, top, _) = specimen.extent
            ends = (top, at[2]) if flipped else (bottom, -at[2])
            add_box(specimen.body, (left, ends[0], back), (right, ends[1], -0.04), random_colour(rng), **THING)
        return base_T_face

    def _add_room(self, spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
        world, top = spec.worldbody, self.cell.table_height
        cloth = add_print(spec, artwork.surface(rng, (1024, 1024), seams=True))
        add_box(world, (-0.4, -0.9, top - 0.04), (1.2, 0.7, top), material=cloth, **THING)
        add_box(world, (-3, -3, top - 0.8), (3, 3, top - 0.75), random_colour(rng), **LOOKS_ONLY)
        add_box(world, (1.5, -3, top - 0.8), (1.6, 3, 2), random_colour(rng), **LOOKS_ONLY)
        for shape in self.cell.obstacles.values():
            kind = (
                SHAPES.mjGEOM_SPHERE
                if shape.sphere
                else SHAPES.mjGEOM_CYLINDER
                if shape.cylinder
                else SHAPES.mjGEOM_BOX
            )
            size = shape.half_size[[0, 2, 1]] if shape.cylinder else shape.half_size + (shape.sphere or 0)
            world.add_geom(type=kind, size=size, **placed(shape.matrix()), **THING)
        ambient, spec.visual.headlight.diffuse = rng.uniform(0.3, 0.5), np.full(3, rng.uniform(0.1, 0.25))
        spec.visual.headlight.ambient, spec.visual.headlight.specular = np.full(3, ambient), np.zeros(3)
        shine = unit((rng.uniform(-0.3, 0.8), rng.uniform(-0.8, 0.8), -1))
        spec.stat.center, spec.visual.map.shadowclip = moved(self._base_T_work, (0.55, 0, 0.1)), 0.8
        world.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            pos=spec.stat.center - 2 * shine,
            dir=shine,
            diffuse=(0.95 - ambient) * rng.uniform(0.6, 1) * rng.uniform(0.9, 1, 3),
            specular=(0.3, 0.3, 0.3),
        )

    def _add_clutter(self, spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
        """Other books, papers and tins, out of the way of the part's swing."""
        swing = moved(self.base_T_face, (0, 0, 0.15) if self.specimen.hinge is None else self.specimen.hinge)
        for _ in range(8):
            half = np.array([*rng.uniform(0.03, 0.11, 2), rng.choice([0.0001, rng.uniform(0.003, 0.025)])])
            at = moved(self._base_T_work, (rng.uniform(0.25, 0.9), rng.uniform(-0.5, 0.5), half[2]))
            pose, tin = transform(at, Rotation.from_euler("z", rng.uniform(0, np.pi))), rng.random() < 0.25
            clear = np.hypot(self.specimen.size[0], self.specimen.size[1] / 2) + np.hypot(*half[:2])
            if np.hypot(*(at - swing)[:2]) < clear:
                continue
            if tin:
                add_rod(spec.worldbody, at, np.add(at, (0, 0, 0.04)), 0.03, random_colour(rng), **THING)
            else:
                art = add_print(spec, (artwork.cover if half[2] > 0.001 else artwork.page)(rng, (128, 160)))
                spec.worldbody.add_geom(type=SHAPES.mjGEOM_BOX, size=half, material=art, **placed(pose), **THING)


def _parked(arm: Arm) -> Floats:
    """At home, but turned away from the work, and with the upper arm upright, out of the camera's way."""
    positions = np.array(arm.profile.home, float)
    positions[:2] = _PARKED * arm.chain.offsets[0, 2, 2], 0
    return positions


def _camera_pose(kind: Kind, rng: np.random.Generator) -> Floats:
    """Over the table from beyond the work, or facing a cabinet from beside the arm."""
    if kind == "book":
        target, bearing, rise = np.array([_BOOK_REACH, 0, 0]), rng.uniform(-1.5, 1.5), np.radians(rng.uniform(60, 80))
    else:
        target = np.array([_CABINET_REACH, 0, _CABINET_HEIGHT])
        bearing, rise = np.pi + np.radians(rng.uniform(27, 35)), np.radians(rng.uniform(8, 22))
    back = np.array([np.cos(rise) * np.cos(bearing), np.cos(rise) * np.sin(bearing), np.sin(rise)])
    right = unit(np.cross((0, 0, 1), back))
    turn = Rotation.from_matrix(np.column_stack([right, np.cross(right, back), -back]))
    return transform(target + (rng.uniform(0.65, 0.8) + 0.12 * (kind != "book")) * back, turn)


def _add_person(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    """A hand that pinches at its frame's origin, reaching along z."""
    hand, skin = spec.worldbody.add_body(mocap=True, pos=_AWAY), np.array([0.9, 0.68, 0.55]) * rng.uniform(0.4, 1)
    for side in (-1, 1):
        add_rod(hand, (0, side * 0.012, 0), (0, side * 0.025, -0.07), 0.009, skin, **LOOKS_ONLY)
    add_rod(hand, (0, 0, -0.09), (0, 0, -0.13), 0.036, skin, **LOOKS_ONLY)
    add_rod(hand, (0, 0, -0.15), (0, 0, -0.5), 0.032, random_colour(rng), **LOOKS_ONLY)
