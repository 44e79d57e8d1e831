"""A simulated arm's stop button, and its vendor's ways to report a stop, recover, and take a payload."""

from contextlib import ExitStack
from typing import Any

from controller_manager_msgs.srv import SetHardwareComponentState, SwitchController
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from perception.ros.arm.names import driver_name
from perception.ros.node import ManagedNode
from perception.simulation.controller import SimulatedController
from perception.simulation.server import DriverAction
from perception_core.arm.payload import Payload
from perception_sim.arm import Mode, SimulatedArm

_FRANKA_MODES = {Mode.READY: 2, Mode.GUIDING: 3}


class FaultServers:
    """The services sim/emergency_stop and sim/guiding press and release the buttons."""

    def __init__(self, node: ManagedNode[Any], arm: SimulatedArm, controller: SimulatedController) -> None:
        self._node, self._arm, self._controller = node, arm, controller
        self._profile, self._opened = arm.arm.profile.faults, ExitStack()
        self.close = self._opened.close
        self._hardware_active = self._broadcasting = True
        self._serve(SetBool, "emergency_stop", lambda request: self._press(Mode.EMERGENCY_STOP, request.data))
        self._serve(SetBool, "guiding", lambda request: self._press(Mode.GUIDING, request.data))
        payload = arm.arm.profile.payload
        if payload is not None:
            from franka_msgs.srv import SetLoad

            self._serve(SetLoad, payload.service, self._set_load)
        for manager in {part.controller_manager for part in (payload, self._profile) if part}:
            self._serve(SwitchController, f"{manager}/switch_controller", self._switch)
        if (profile := self._profile) is None:
            return
        if profile.kind == "franka":
            from franka_msgs.action import ErrorRecovery
            from franka_msgs.msg import FrankaRobotState as Report

            self._recovered = ErrorRecovery.Result()
            self._recovery = DriverAction(node, ErrorRecovery, profile.recovery_action, lambda _: None, self._recovered)
            self._opened.callback(self._recovery.close)
            activation = f"{profile.controller_manager}/set_hardware_component_state"
            self._serve(SetHardwareComponentState, activation, self._activate_hardware)
        else:
            from example_interfaces.msg import Bool as Report
            from example_interfaces.srv import Trigger

            self._serve(Trigger, profile.reset_service, lambda _: {"success": arm.recover()})
        self._report = Report()
        self._reports = node.create_publisher(Report, driver_name(profile.topic, simulated=True), 1)
        self._opened.callback(node.destroy_publisher, self._reports)

    @property
    def silent(self) -> bool:
        """A reflex or stop button ends Franka's control loop and its broadcasters, until they are restarted."""
        if getattr(self._profile, "kind", "") == "franka" and self._arm.mode not in _FRANKA_MODES:
            self._broadcasting = False
        return not self._broadcasting

    def publish(self, header: Header) -> None:
        if self._profile is None:
            return
        if self._profile.kind == "kinova":
            self._report.data = self._arm.mode is not Mode.READY
        else:
            if self._arm.mode is not Mode.READY and self._hardware_active:
                self._hardware_active = False
                self._controller.switch(active=False)
            if self._recovery.handle is not None:
                self._recovery.end(self._recovered, self._arm.recover())
            if self.silent:
                return
            self._report.header, self._report.robot_mode = header, _FRANKA_MODES[self._arm.mode]
        self._reports.publish(self._report)

    def _press(self, mode: Mode, pressed: bool) -> dict[str, bool]:
        self._arm.stop_pressed = pressed
        if pressed:
            self._arm.mode = mode
        elif self._profile is None:
            # With no recovery in the profile, releasing the button stands for restarting the driver.
            self._controller.halt()
            self._arm.recover()
        return {"success": True}

    def _switch(self, request: SwitchController.Request) -> dict[str, bool]:
        if request.activate_controllers and not self._hardware_active:
            return {"ok": False}
        self._controller.switch(active=bool(request.activate_controllers))
        self._broadcasting |= bool(request.activate_controllers)
        return {"ok": True}

    def _set_load(self, request: Any) -> dict[str, Any]:
        if self._controller.active:
            return {"success": False, "error": "command not possible in the current mode"}
        self._arm.payload = Payload(request.mass, request.center_of_mass, request.load_inertia.reshape(3, 3).T)
        self._node.get_logger().info(f"the load is set to {request.mass:.2f} kg")
        return {"success": True}

    def _activate_hardware(self, request: SetHardwareComponentState.Request) -> dict[str, bool]:
        self._hardware_active = self._arm.mode is Mode.READY and request.name == getattr(self._profile, "hardware", "")
        return {"ok": self._hardware_active}

    def _serve(self, kind: Any, name: str, answer: Any) -> None:
        service = self._node.create_service(
            kind, driver_name(name, simulated=True), lambda request, _: kind.Response(**answer(request))
        )
        self._opened.callback(self._node.destroy_service, service)
