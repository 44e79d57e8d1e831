"""One attempt to open a scene's object in lock-step, and its score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gate import SafetyGate
from perception_core.arm.lockstep import TICK, run_lockstep
from perception_core.arm.supervisor import Outcome, Supervisor
from perception_core.articulation.motion import Hinge, Motion
from perception_core.articulation.opening.looking import Shot, Sighting
from perception_core.articulation.opening.sighting import Sight
from perception_core.articulation.opening.skill import Opening
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.task import Task
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import moved
from perception_core.outcome import Code
from perception_sim.articulated.scene import Scene
from perception_sim.lockstep import CAMERA_LATENCY, ArmWorld

OPEN_ANGLE = np.radians(120)
OPEN_SHARE = 0.9
"""Of the demonstration's travel, for a drawer."""
MOST_SHIFT = 0.02
"""A book that is dragged or lifted further than this has not been opened well."""
_SETTLE_SECONDS = 1.0


@dataclass(frozen=True)
class _LazyShot:
    time: float
    frame: Callable[[], RgbdFrame]


class OpeningWorld(ArmWorld[Shot]):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.arm)
        self.scene, self._gripper = scene, scene.arm.gripper
        self.widest_held = self.farthest_shift = self.peak_force = 0.0

    def percept(self) -> Shot:
        return _LazyShot(self.time - CAMERA_LATENCY, self.scene.frame)

    def advance(self, seconds: float) -> None:
        super().advance(seconds)
        scene = self.scene
        if scene.is_held():
            self.widest_held = max(self.widest_held, scene.opening)
        self.farthest_shift = max(self.farthest_shift, scene.shift())
        self.peak_force = max(self.peak_force, float(np.linalg.norm(scene.arm.contact_force)))


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    opened: bool
    """The skill said so, the part passed the mark in the fingers and stayed past it, and the object kept its place."""
    opening: float
    shift: float
    peak_force: float
    outline_error: float | None
    """The worst corner's distance from the truth."""
    axis_error: float | None
    """From the camera alone; None for a drawer, or when nothing was found."""
    refined_axis_error: float | None

    @property
    def claimed(self) -> bool:
        return self.outcome.code == Code.SUCCESS

    def __str__(self) -> str:
        axis = "" if self.axis_error is None else f", axis {1000 * self.axis_error:.1f} mm off"
        truth = f"truly open by {self.opening:.2f}, shifted {1000 * self.shift:.0f} mm{axis}"
        return f"{self.outcome.code}: {self.outcome.message} ({truth})"


def run_trial(scene: Scene, task: Task, shown: float, sight: Sighting | None = None) -> Trial:
    """`shown` is how far the demonstration truly opened."""
    gate = SafetyGate(CollisionModel(scene.arm.arm, scene.cell))
    skill = Opening(gate.model, task, sight or Sight(task, make_detector()))
    world = OpeningWorld(scene)
    outcome = run_lockstep(Supervisor(skill, gate, world), world)
    for _ in range(round(_SETTLE_SECONDS / TICK)):
        world.advance(TICK)
    mark = OPEN_SHARE * shown if scene.kind == "drawer" else OPEN_ANGLE
    opened = outcome.code == Code.SUCCESS and min(world.widest_held, scene.opening) > mark
    errors = (axis_error(scene, motion) for motion in (skill.target.motion if skill.target else None, skill.motion))
    kept_place = world.farthest_shift < MOST_SHIFT
    outline = None
    if skill.target is not None:
        truth = moved(scene.base_T_face, scene.specimen.corners())
        outline = float(np.linalg.norm(truth[:, None] - skill.target.corners, axis=2).min(axis=1).max())
    return Trial(
        outcome, opened and kept_place, scene.opening, world.farthest_shift, world.peak_force, outline, *errors
    )


def axis_error(scene: Scene, motion: Motion | None) -> float | None:
    """The mean distance of the true hinge's two ends from the axis, as the object was put down."""
    if scene.specimen.hinge is None or not isinstance(motion, Hinge):
        return None
    ends = scene.specimen.hinge + np.outer((-0.5, 0.5), (0, scene.specimen.size[1], 0))
    return float(np.linalg.norm(motion.spoke(moved(scene.base_T_face, ends)), axis=1).mean())
