"""A simulated gripper's actions, of the types that its vendor's driver serves."""

from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from sensor_msgs.msg import JointState

from perception.ros.node import ManagedNode
from perception.simulation.server import DriverAction
from perception_core.errors import InputError
from perception_sim.gripper import SimulatedGripper


class GripperServers:
    def __init__(self, node: ManagedNode[Any], gripper: SimulatedGripper) -> None:
        self.gripper, profile = gripper, gripper.profile
        served: list[tuple[Any, str, Any]]
        if profile.kind == "franka":
            from franka_msgs.action import Grasp, Move

            served = [
                (Grasp, "/grasp", self._grasp),
                (Move, "/move", lambda goal: gripper.move(self._fits(goal.width))),
            ]
        elif profile.needs_width:
            served = [(GripperCommand, "", lambda goal: gripper.command(goal.command.position))]
        else:
            served = [(ParallelGripperCommand, "", self._parallel)]
        self._actions = {
            kind: DriverAction(node, kind, profile.action + name, begin, kind.Result()) for kind, name, begin in served
        }

    def close(self) -> None:
        for action in self._actions.values():
            action.close()

    def state(self) -> JointState:
        profile = self.gripper.profile
        return JointState(name=[profile.joint], position=[profile.position_at(self.gripper.width)], velocity=[0.0])

    def advance(self, seconds: float) -> None:
        self.gripper.advance(seconds)
        for kind, action in self._actions.items():
            if action.handle is not None and action.handle.is_cancel_requested:
                self.gripper.stop()
            if action.handle is not None and not self.gripper.moving:
                action.end(self._result(kind), self.gripper.succeeded)

    def _result(self, kind: Any) -> Any:
        succeeded = self.gripper.succeeded
        if kind is ParallelGripperCommand:
            stalled = self.gripper.stalled
            return kind.Result(state=self.state(), stalled=stalled, reached_goal=not stalled)
        if kind is GripperCommand:
            # Franka's takes half the opening and answers with the whole.
            return kind.Result(position=self.gripper.width, reached_goal=succeeded)
        return kind.Result(success=succeeded)

    def _grasp(self, goal: Any) -> None:
        self.gripper.grasp(self._fits(goal.width), goal.epsilon.inner, goal.epsilon.outer, goal.force)

    def _parallel(self, goal: ParallelGripperCommand.Goal) -> None:
        if len(goal.command.position) != 1:
            raise InputError("a gripper's goal needs exactly one position")
        self.gripper.command(goal.command.position[0])

    def _fits(self, width: float) -> float:
        if not 0 <= width <= self.gripper.profile.widths[-1]:
            raise InputError(f"the width {width} is out of range")
        return width
