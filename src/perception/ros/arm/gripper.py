"""A gripper behind franka_msgs, GripperCommand or ParallelGripperCommand."""

from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.node import Node

from perception.ros.arm.commands import Commands
from perception.ros.arm.joint_feed import JointFeed
from perception.ros.arm.names import driver_name
from perception_core.arm.driver_profile import GripperProfile
from perception_core.arm.gripper import WIDTH_TOLERANCE, Grip
from perception_core.outcome import Code, SkillError

_COMMAND_TYPES = {
    "control_msgs/action/GripperCommand_FeedbackMessage": GripperCommand,
    "control_msgs/action/ParallelGripperCommand_FeedbackMessage": ParallelGripperCommand,
}


class GripperClient:
    def __init__(self, node: Node, profile: GripperProfile, simulated: bool) -> None:
        self._node, self._profile = node, profile
        self._name: str = node.resolve_topic_name(driver_name(profile.action, simulated))
        self._fingers = JointFeed(node, driver_name(profile.joint_states_topic, simulated), [profile.joint])
        self.actions: dict[type, Commands] = {}
        if profile.kind == "franka":
            from franka_msgs.action import Grasp, Move  # Other robots run without this package.

            self._grasp, self._move = Grasp, Move
            self._open(Grasp, f"{self._name}/grasp")
            self._open(Move, f"{self._name}/move")

    def close(self) -> None:
        self._fingers.close()
        for action in self.actions.values():
            action.close()

    def width(self) -> float:
        try:
            return self._profile.width_at(self._fingers.newest().positions[0])
        except SkillError as error:
            raise SkillError(Code.GRIP_FAILED, str(error)) from error

    def require_ready(self) -> None:
        if self._profile.kind == "command":
            self._served_type()
        self.width()
        if absent := [action.name for action in self.actions.values() if not action.ready()]:
            raise SkillError(Code.NOT_READY, f"nothing serves {absent[0]}; start the gripper's driver")

    def send(self, grip: Grip) -> None:
        kind, goal = self._franka_goal(grip) if self._profile.kind == "franka" else self._command_goal(grip)
        self.actions[kind].send(goal)

    def _franka_goal(self, grip: Grip) -> tuple[type, Any]:
        if not grip.force:
            return self._move, self._move.Goal(width=grip.width, speed=self._profile.speed)
        goal = self._grasp.Goal(width=grip.width or 0.0, speed=self._profile.speed, force=grip.force)
        # Outside this window the hand lets go, so for an unknown width it spans the whole stroke.
        goal.epsilon.inner = goal.epsilon.outer = self._profile.widths[-1] if grip.width is None else WIDTH_TOLERANCE
        return self._grasp, goal

    def _command_goal(self, grip: Grip) -> tuple[type, Any]:
        squeeze = grip.force and not self._profile.needs_width
        position = self._profile.position_at(0.0 if squeeze else grip.width or 0.0)
        kind = self._served_type()
        goal = kind.Goal()
        if kind is GripperCommand:
            goal.command.position, goal.command.max_effort = position, grip.force
        else:
            goal.command.name, goal.command.position = [self._profile.joint], [position]
            goal.command.effort = [grip.force] if grip.force else []
        return kind, goal

    def _served_type(self) -> Any:
        """Kinova's driver has changed it between releases, and a client of the other type would wait for ever."""
        servers = self._node.get_publishers_info_by_topic(f"{self._name}/_action/feedback")
        kind = next((_COMMAND_TYPES[each.topic_type] for each in servers if each.topic_type in _COMMAND_TYPES), None)
        if kind is None:
            raise SkillError(Code.NOT_READY, f"nothing serves {self._name} as GripperCommand or ParallelGripperCommand")
        if kind not in self.actions:
            for stale in self.actions.values():
                stale.close()
            self.actions.clear()
            self._open(kind, self._name)
        return kind

    def _open(self, kind: type, name: str) -> None:
        self.actions[kind] = Commands(self._node, kind, name, Code.GRIP_FAILED, "is the object of another width?")
