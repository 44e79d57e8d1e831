"""The one client for an arm's driver: trajectories, gripper, payload, wrench and faults, as its profile names them."""

import time
from contextlib import ExitStack, closing, suppress
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from perception.ros.arm.claim import Claim
from perception.ros.arm.commands import Commands
from perception.ros.arm.faults import FaultMonitor
from perception.ros.arm.gripper import GripperClient
from perception.ros.arm.joint_feed import JointFeed
from perception.ros.arm.names import driver_name
from perception.ros.arm.payload import PayloadClient
from perception.ros.convert import to_seconds, trajectory_message
from perception.ros.node import ManagedNode
from perception.ros.polled import Polled
from perception_core.arm.driver import Latch, external_wrench
from perception_core.arm.gripper import Grip
from perception_core.arm.lockstep import TICK
from perception_core.arm.payload import Payload
from perception_core.arm.profile import Arm, load_arm, load_profile
from perception_core.arm.supervisor import MAX_JOINT_AGE
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

_MAX_WRENCH_AGE = 0.1
_LATEST_COMMAND = 0.15
_DESCRIPTION_SECONDS = 10.0


def fetch_arm(node: Node, robot: str) -> Arm:
    """With its URDF from the driver, if the profile names no file. That blocks, so call it while configuring."""
    profile = load_profile(robot)
    if profile.urdf is not None:
        return load_arm(robot)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with closing(Polled(node, String, profile.description_topic, latched)) as descriptions:
        deadline = time.monotonic() + _DESCRIPTION_SECONDS
        while not (received := descriptions.take()):
            if time.monotonic() > deadline:
                raise InputError(f"nothing publishes {descriptions.topic}; start the driver, or name a urdf in {robot}")
            time.sleep(0.05)
    return load_arm(robot, received[0].data)


class ArmClient:
    """The ROS runner's Driver. It watches for stops all the time, not only during a skill."""

    def __init__(self, node: ManagedNode[Any], arm: Arm, simulated: bool) -> None:
        self._node, self._arm, profile = node, arm, arm.profile
        action = driver_name(profile.trajectory_action, simulated)
        self._planned_for = 0.0
        self._wrench: WrenchStamped | None = None
        self._payload = PayloadClient(node, profile.payload, simulated, self._trip) if profile.payload else None
        with ExitStack() as opened:

            def own(part: Any) -> Any:
                return opened.enter_context(closing(part))

            topic = driver_name(profile.joint_states_topic, simulated)
            self.feed: JointFeed = own(JointFeed(node, topic, arm.chain.names))
            self.claim: Claim = own(Claim(node, f"{action}/perception_claim"))
            cause = "it was cancelled or replaced from elsewhere"
            self._trajectories: Commands = own(Commands(node, FollowJointTrajectory, action, Code.ARM_FAULT, cause))
            self.gripper: GripperClient | None = None
            self._faults: FaultMonitor | None = None
            self._wrenches: Polled | None = None
            if profile.gripper:
                self.gripper = own(GripperClient(node, profile.gripper, simulated))
            if profile.faults:
                self._faults = own(FaultMonitor(node, profile.faults, simulated))
            if profile.wrench:
                self._wrenches = own(Polled(node, WrenchStamped, driver_name(profile.wrench.topic, simulated)))
            opened.callback(node.destroy_timer, node.every(TICK, self._poll))
            self.close = opened.pop_all().close

    @property
    def latch(self) -> Latch:
        self._poll()
        return self.claim.latch

    def now(self) -> float:
        """Joint states are read on demand, so after a stall they can be ahead of the last /clock that was handled."""
        if self._node.get_parameter("use_sim_time").value:
            return max(self._node.now(), self.feed.newest_stamp())
        return self._node.now()

    def begin_tick(self) -> float:
        """The time for which the skill plans its next command."""
        self._planned_for = self.now()
        return self._planned_for

    def require_ready(self) -> None:
        self.joints()
        if not self._trajectories.ready():
            raise SkillError(Code.NOT_READY, f"nothing serves {self._trajectories.name}; start the controller")

    def joints(self) -> Joints:
        joints = self.feed.newest()
        if self._faults is not None:
            self._faults.require_heard()
        return joints

    def running(self) -> bool:
        orders: list[Commands | PayloadClient] = [*self._actions(), *([self._payload] if self._payload else [])]
        return any([order.running() for order in orders])  # noqa: C419 (each may have a fault to raise)

    def send(self, trajectory: Trajectory) -> None:
        if trajectory.velocities[0].any() and (late := self.now() - self._planned_for) > _LATEST_COMMAND:
            raise SkillError(Code.TIMEOUT, f"a command was {late:.2f} s late; this machine is overloaded")
        self._trajectories.send(
            FollowJointTrajectory.Goal(trajectory=trajectory_message(trajectory, self._arm.chain.names))
        )

    def grip(self, grip: Grip) -> None:
        assert self.gripper is not None
        self.gripper.send(grip)

    def set_payload(self, payload: Payload) -> None:
        assert self._payload is not None
        self._payload.send(payload)

    def grip_width(self) -> float:
        assert self.gripper is not None
        return self.gripper.width()

    def halt(self) -> None:
        for action in self._actions():
            action.cancel()

    def forget_commands(self) -> None:
        for action in self._actions():
            action.forget()
        if self._payload is not None:
            self._payload.forget()

    def wrench(self) -> Floats | None:
        if self._wrenches is None or self._arm.profile.wrench is None:
            return None
        *_, self._wrench = self._wrench, *self._wrenches.take()
        if self._wrench is None or self.now() - to_seconds(self._wrench.header.stamp) > _MAX_WRENCH_AGE:
            return None
        parts = (self._wrench.wrench.force, self._wrench.wrench.torque)
        return external_wrench(self._arm.profile.wrench, np.array([(part.x, part.y, part.z) for part in parts]).ravel())

    async def reset(self) -> None:
        """The operator's reset: recover the driver if it needs it, then clear every node's latch."""
        moving = False
        with suppress(SkillError):
            moving = (joints := self.feed.newest()).moving and self.now() - joints.time < MAX_JOINT_AGE
        if moving:
            raise SkillError(Code.BUSY, "the arm is still moving; wait until it rests")
        if self._faults is not None and (self._faults.silent or self._faults.stop or self.claim.latch.reason):
            await self._faults.recover()
        self.joints()
        self.claim.latch.clear()

    def _trip(self, reason: str) -> None:
        self.claim.latch.trip(reason)

    def _actions(self) -> list[Commands]:
        return [self._trajectories, *(self.gripper.actions.values() if self.gripper else ())]

    def _poll(self) -> None:
        self.feed.poll()
        self.claim.poll()
        if self._faults is not None:
            self._faults.poll()
            if self._faults.stop:
                # The controller would take up its trajectory again once the stop is released.
                self.halt()
                self.claim.latch.trip(self._faults.stop)
            elif self._faults.fell_silent:
                self.claim.latch.trip("the driver fell silent, as it does after a reflex or an emergency stop")
