"""All that a vendor's driver offers for one simulated arm, under the names of its profile."""

import math
from contextlib import ExitStack, closing
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3, WrenchStamped
from rclpy.publisher import Publisher
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from perception.ros.arm.names import driver_name
from perception.ros.node import ManagedNode
from perception.simulation.controller import SimulatedController
from perception.simulation.faults import FaultServers
from perception.simulation.gripper import GripperServers
from perception_sim.arm import SimulatedArm
from perception_sim.gripper import SimulatedGripper

# A Franka's state is slow to serialise, so it goes out less often than the joints.
_REPORT_PERIOD = 0.03


class SimulatedRobot:
    def __init__(self, node: ManagedNode[Any], arm: SimulatedArm, gripper: SimulatedGripper | None) -> None:
        self._node, self._arm, profile = node, arm, arm.arm.profile
        self._opened = ExitStack()
        self.close = self._opened.close
        self.controller = self._opened.enter_context(closing(SimulatedController(node, arm)))
        self._faults = self._opened.enter_context(closing(FaultServers(node, arm, self.controller)))
        self._states = self._publisher(JointState, profile.joint_states_topic, 10)
        self._wrenches = profile.wrench and self._publisher(
            WrenchStamped, profile.wrench.topic, qos_profile_sensor_data
        )
        self._gripper = self._fingers = None
        if gripper is not None:
            self._gripper = self._opened.enter_context(closing(GripperServers(node, gripper)))
            if gripper.profile.joint_states_topic != profile.joint_states_topic:
                self._fingers = self._publisher(JointState, gripper.profile.joint_states_topic, 10)
        self._published = self._reported = arm.time

    def publish(self, stamp: Time) -> None:
        arm, header = self._arm, Header(stamp=stamp)
        seconds, self._published = arm.time - self._published, arm.time
        joints = arm.joints()
        columns = [list(arm.chain.names), joints.positions.tolist(), joints.velocities.tolist()]
        self.controller.update(JointState(header=header, name=columns[0], position=columns[1], velocity=columns[2]))
        if self._gripper is not None:
            self._gripper.advance(seconds)
            fingers = self._gripper.state()
            fingers.header = header
            if self._fingers is not None:
                self._fingers.publish(fingers)
            else:
                columns = [
                    [*a, *b] for a, b in zip(columns, (fingers.name, fingers.position, fingers.velocity), strict=True)
                ]
        if abs(arm.time - self._reported) >= _REPORT_PERIOD:
            self._reported = arm.time
            self._faults.publish(header)
        if self._faults.silent:
            return
        # joint_state_broadcaster lists joints in no useful order.
        columns.append([] if joints.efforts is None else [*joints.efforts.tolist(), math.nan][: len(columns[0])])
        fields = zip(("name", "position", "velocity", "effort"), columns, strict=True)
        self._states.publish(JointState(header=header, **{name: values[1:] + values[:1] for name, values in fields}))
        if self._wrenches:
            message, wrench = WrenchStamped(header=header), arm.reported_wrench()
            sign = 1 if arm.arm.profile.wrench and arm.arm.profile.wrench.exerted_by == "robot" else -1
            message.wrench.force, message.wrench.torque = (
                Vector3(x=x, y=y, z=z) for x, y, z in (sign * wrench).reshape(2, 3).tolist()
            )
            self._wrenches.publish(message)

    def _publisher(self, kind: type, name: str, qos: Any) -> Publisher:
        publisher = self._node.create_publisher(kind, driver_name(name, simulated=True), qos)
        self._opened.callback(self._node.destroy_publisher, publisher)
        return publisher
