"""Simulated drivers and worlds for the lock-step runner."""

from collections import deque
from collections.abc import Callable
from typing import Generic

from perception_core.arm.driver import Latch, external_wrench
from perception_core.arm.gripper import WIDTH_TOLERANCE, Grip
from perception_core.arm.payload import Payload
from perception_core.arm.skill import Percept
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.geometry import Floats
from perception_core.liquid.pouring.watch import LevelSample
from perception_core.outcome import Code, SkillError
from perception_sim.arm import Mode, SimulatedArm
from perception_sim.gripper import SimulatedGripper
from perception_sim.pouring import PourScene

FRAME_PERIOD = 1 / 30
CAMERA_LATENCY = 0.06


class ArmWorld(Generic[Percept]):
    """A simulated arm as a Driver, and as a World that holds nothing else."""

    def __init__(self, arm: SimulatedArm, object_width: float = 0.0, holding: bool = False) -> None:
        self.arm, self._profile, self._latch = arm, arm.arm.profile, Latch()
        self._gripper = self._profile.gripper and SimulatedGripper(self._profile.gripper, object_width, holding)

    @property
    def time(self) -> float:
        return self.arm.time

    def percept(self) -> Percept | None:
        return None

    def advance(self, seconds: float) -> None:
        self.arm.advance(seconds)
        if self._gripper:
            self._gripper.advance(seconds)

    @property
    def latch(self) -> Latch:
        if self.arm.mode is not Mode.READY:
            self.halt()
            self._latch.trip(f"the arm is in {self.arm.mode.name.lower().replace('_', ' ')}")
        return self._latch

    def joints(self) -> Joints:
        return self.arm.joints()

    def running(self) -> bool:
        if self._gripper and not self._gripper.succeeded:
            self._gripper.succeeded = True
            raise SkillError(Code.GRIP_FAILED, "the gripper found another width than it was given, and let go")
        return self.arm.running() or bool(self._gripper and self._gripper.moving)

    def send(self, trajectory: Trajectory) -> None:
        columns = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        self.arm.follow(trajectory.times[1:], [column[1:] for column in columns])

    def grip(self, grip: Grip) -> None:
        assert self._gripper
        if grip.force:
            window = 1.0 if grip.width is None else WIDTH_TOLERANCE
            self._gripper.grasp(grip.width or 0.0, window, window, grip.force)
        else:
            self._gripper.move(grip.width or 0.0)

    def set_payload(self, payload: Payload) -> None:
        self.arm.payload = payload

    def halt(self) -> None:
        self.arm.hold()
        if self._gripper:
            self._gripper.stop()

    def grip_width(self) -> float:
        assert self._gripper
        return self._gripper.width

    def wrench(self) -> Floats | None:
        return external_wrench(self._profile.wrench, self.arm.reported_wrench()) if self._profile.wrench else None


class PourWorld(ArmWorld[LevelSample]):
    """`look` takes a frame of the scene and measures it. Each measurement arrives a camera's latency later."""

    def __init__(self, scene: PourScene, look: Callable[[PourScene], LevelSample | None]) -> None:
        super().__init__(scene.arm, scene.grip_width, holding=True)
        self.scene, self._look = scene, look
        self._on_the_way: deque[tuple[float, LevelSample | None]] = deque()
        self._newest: LevelSample | None = None
        self._next_frame = 0.0

    def percept(self) -> LevelSample | None:
        while self._on_the_way and self._on_the_way[0][0] <= self.time:
            self._newest = self._on_the_way.popleft()[1] or self._newest
        return self._newest

    def advance(self, seconds: float) -> None:
        self.scene.advance(seconds)
        if self.time >= self._next_frame:
            self._next_frame += FRAME_PERIOD
            self._on_the_way.append((self.time + CAMERA_LATENCY, self._look(self.scene)))
