"""How a vendor's driver tells of a stop, and how it recovers. A vendor's messages are imported only for its arms."""

import math
import time
from typing import Any

from controller_manager_msgs.srv import SetHardwareComponentState
from lifecycle_msgs.msg import State

from perception.ros.arm.commands import Commands
from perception.ros.arm.joint_feed import SILENCE_SECONDS
from perception.ros.arm.names import driver_name
from perception.ros.arm.services import DriverServices
from perception.ros.node import ManagedNode
from perception.ros.polled import Polled
from perception_core.arm.driver_profile import FrankaFaults, KinovaFaults
from perception_core.outcome import Code, SkillError

_FRANKA_STOPS = {
    3: "the arm was guided by hand",
    4: "a reflex stopped the arm",
    5: "the arm's stop button was pressed",
    6: "the arm was recovering from an error",
}
_RECOVERY_SECONDS = 10.0
_LIKELY_CAUSE = "is the stop button released?"


class FaultMonitor:
    def __init__(self, node: ManagedNode[Any], profile: FrankaFaults | KinovaFaults, simulated: bool) -> None:
        self._node, self._profile, self._simulated = node, profile, simulated
        if profile.kind == "franka":
            from franka_msgs.msg import FrankaRobotState as Report
        else:
            from example_interfaces.msg import Bool as Report
        self._input = Polled(node, Report, driver_name(profile.topic, simulated))
        self._services = DriverServices(node, simulated, _RECOVERY_SECONDS, Code.ARM_STOPPED, _LIKELY_CAUSE)
        self._arrived = -math.inf
        self.stop = ""
        """Why the arm is stopped, by the latest report."""

    def close(self) -> None:
        self._input.close()

    def poll(self) -> None:
        for report in self._input.take():
            self._arrived = time.monotonic()
            if self._profile.kind == "franka":
                self.stop = _FRANKA_STOPS.get(report.robot_mode, "")
            else:
                self.stop = "the arm reported a fault or an emergency stop" if report.data else ""

    @property
    def silent(self) -> bool:
        self.poll()
        return time.monotonic() - self._arrived > SILENCE_SECONDS

    @property
    def fell_silent(self) -> bool:
        """A stop that ends Franka's control loop deactivates the broadcasters before they can tell of it."""
        return self.silent and math.isfinite(self._arrived)

    def require_heard(self) -> None:
        if self.silent:
            raise SkillError(Code.ARM_FAULT, f"{self._input.topic} is silent, so a stop would go unseen")

    async def recover(self) -> None:
        """Raises SkillError, naming the step that failed."""
        profile = self._profile
        await self._services.stop_controllers(profile.controller_manager, profile.controllers, were_active=False)
        if profile.kind == "franka":
            await self._recover_franka(profile)
        else:
            from example_interfaces.srv import Trigger

            await self._services.call(Trigger, profile.reset_service, Trigger.Request(), "success")
        await self._services.start_controllers(profile.controller_manager, profile.controllers)
        if not await self._node.until(lambda: not self.silent and not self.stop, 2 * SILENCE_SECONDS):
            self.require_heard()
            raise SkillError(Code.ARM_STOPPED, f"the driver still says that {self.stop}")

    async def _recover_franka(self, profile: FrankaFaults) -> None:
        from franka_msgs.action import ErrorRecovery

        name = driver_name(profile.recovery_action, self._simulated)
        action = Commands(self._node, ErrorRecovery, name, Code.ARM_STOPPED, _LIKELY_CAUSE)
        try:
            await self._node.until(action.ready, _RECOVERY_SECONDS)
            action.send(ErrorRecovery.Goal())
            if not await self._node.until(lambda: not action.running(), _RECOVERY_SECONDS):
                raise SkillError(Code.ARM_STOPPED, f"{action.name} did not finish")
        finally:
            action.close()
        activate = SetHardwareComponentState.Request(name=profile.hardware)
        activate.target_state = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        service = f"{profile.controller_manager}/set_hardware_component_state"
        await self._services.call(SetHardwareComponentState, service, activate, "ok")
