"""The base of nodes that move an arm."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from pydantic import Field
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from perception.graphs.arguments import SIM, require_real_setup
from perception.ros.arm.client import ArmClient, fetch_arm
from perception.ros.markers import cell_markers
from perception.ros.node import ERROR, WARN, Health, ManagedNode, NodeSettings
from perception_core.arm.cell import load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.warm import warm_up
from perception_core.outcome import Code, SkillError

_CLAIM_SECONDS = 3.0


class ArmSettings(NodeSettings):
    robot: str = Field(SIM, description="sim, or a real arm's profile: fr3, panda, gen3 or a YAML file.")
    sim_robot: str = Field("fr3", description="The profile of the simulated arm, when robot is sim.")
    cell: str = Field(SIM, description="The cell file. A real arm needs its own.")
    driver_timeout: float = Field(2.0, ge=0, le=600, description="Seconds that a goal waits for the arm's driver.")

    def cell_files(self) -> dict[str, str]:
        """By kind, the files of which a real arm needs its own."""
        return {"cell": self.cell}


Own = TypeVar("Own", bound=ArmSettings)


class ArmNode(ManagedNode[Own]):
    """Offers NAME/reset and NAME/markers. Subclasses supply `build_model` and add their SkillServers to `servers`."""

    def __init__(self, name: str, kind: type[Own]) -> None:
        super().__init__(name, kind)
        self.servers: list[Any] = []
        self.worker = ThreadPoolExecutor(2)
        self.resetting = False
        # Other callbacks must go on while the reset awaits the driver.
        self.create_service(Trigger, f"{name}/reset", self._reset, callback_group=ReentrantCallbackGroup())
        self._markers = self.create_publisher(MarkerArray, f"{name}/markers", 1)
        self.every(0.1, self._show)

    def build_model(self, bare: CollisionModel) -> CollisionModel:
        """Add what the arm holds."""
        return bare

    def load(self) -> None:
        settings, simulated = self.settings, self.settings.robot == SIM
        if not simulated:
            require_real_setup(settings.cell_files(), self.get_parameter("use_sim_time").value)
        cell = load_cell(settings.cell)
        arm = fetch_arm(self, settings.sim_robot if simulated else settings.robot)
        self.model = self.build_model(CollisionModel(arm, cell))
        warm_up(self.model)
        self.client = ArmClient(self, arm, simulated)

    def stop(self) -> None:
        for server in self.servers:
            server.stop()

    def unload(self) -> None:
        self.client.close()

    @property
    def busy(self) -> bool:
        return self.resetting or any(server.busy for server in self.servers)

    def require_free(self) -> None:
        if not self.active:
            raise SkillError(Code.NOT_READY, self.failure or "the node is not active; configure and activate it")
        if self.resetting or any(server.running for server in self.servers):
            raise SkillError(Code.BUSY, "another goal is running; cancel it or wait for it")

    def arm_problem(self) -> Health | None:
        if reason := self.client.latch.reason:
            return Health(ERROR, f"{reason}; when the cell is safe, call {self.get_fully_qualified_name()}/reset")
        try:
            self.client.require_ready()
        except SkillError as error:
            return Health(WARN, f"waiting for the arm: {error}")
        return None

    async def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            self.require_free()
            self.resetting = True
            try:
                # Recovery stops the controllers, which must not happen under another node's skill.
                self.client.claim.ask()
                await self.until(self.client.claim.granted, _CLAIM_SECONDS)
                await self.client.reset()
            finally:
                self.resetting = False
                self.client.claim.release()
        except Exception as error:
            response.message = self.explain(error)
        else:
            response.success, response.message = True, "the arm is ready; nothing resumes until a new goal"
        return response

    def _show(self) -> None:
        if self.active and self._markers.get_subscription_count():
            with suppress(SkillError):
                if np.isfinite(positions := self.client.feed.newest().positions).all():
                    self._markers.publish(cell_markers(self.model, positions))
