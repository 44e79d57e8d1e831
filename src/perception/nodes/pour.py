"""Serves /pour, from the liquid monitor's levels."""

import math
import sys
from contextlib import suppress

import numpy as np
from perception_interfaces.action import Pour as PourAction
from perception_interfaces.msg import LiquidLevel
from pydantic import Field
from visualization_msgs.msg import Marker, MarkerArray

from perception.graphs.arguments import SIM, require_real_setup
from perception.ros import markers
from perception.ros.arm_client import ArmClient, trajectory_message
from perception.ros.convert import box_from_field, or_nan, to_seconds
from perception.ros.node import ERROR, OK, WARN, Health, ManagedNode, NodeSettings, run_node
from perception.ros.skill_server import SkillServer
from perception_core.arm.supervisor import Outcome, Supervisor
from perception_core.geometry import transform
from perception_core.liquid.pouring.skill import DEFAULT_MAX_FILL, Pour, PourProgress, PourSetup
from perception_core.liquid.pouring.watch import MAX_AGE, LevelSample
from perception_core.outcome import SkillError


class Settings(NodeSettings):
    robot: str = Field(SIM, description="sim, or a real arm's profile: fr3, panda, gen3 or a YAML file.")
    sim_robot: str = Field("fr3", description="The profile of the simulated arm, when robot is sim.")
    cell: str = Field(SIM, description="The cell file. A real arm needs its own.")
    source: str = Field(SIM, description="The file that describes the vessel in the hand. A real arm needs its own.")
    max_fill: float = Field(DEFAULT_MAX_FILL, gt=0, le=1, description="Higher targets are refused.")
    driver_timeout: float = Field(2.0, ge=0, le=600, description="Seconds that a goal waits for the arm's driver.")


class PourNode(ManagedNode[Settings]):
    def __init__(self) -> None:
        super().__init__("pour", Settings)
        self._sample: LevelSample | None = None
        self._level_topic = self.create_subscription(LiquidLevel, "liquid/level", self._receive, 1).topic_name
        self._server = SkillServer(self, PourAction, "pour", self, lambda: self.settings.driver_timeout)
        self._markers = self.create_publisher(MarkerArray, "pour/markers", 1)
        self.every(0.1, self._show)

    def load(self) -> None:
        settings, simulated = self.settings, self.settings.robot == SIM
        if not simulated:
            require_real_setup(settings.cell, settings.source, self.get_parameter("use_sim_time").value)
        robot = settings.sim_robot if simulated else settings.robot
        self._setup = PourSetup.load(robot, settings.cell, settings.source, settings.max_fill)
        self.arm_client = ArmClient(self, self._setup.arm, simulated)

    def stop(self) -> None:
        self._server.stop()

    def unload(self) -> None:
        self.arm_client.close()

    @property
    def busy(self) -> bool:
        return self._server.busy

    def health(self) -> Health:
        try:
            self.arm_client.require_ready()
        except SkillError as error:
            return Health(WARN, f"waiting for the arm: {error}")
        if self._sample is None:
            return Health(WARN, f"waiting for {self._level_topic}")
        if abs(age := self.now() - self._sample.time) > MAX_AGE:
            return Health(ERROR, f"stale levels on {self._level_topic}", {"age_s": round(age, 1)})
        return Health(OK, "pouring" if self.busy else "ready to pour")

    def supervise(self, goal: PourAction.Goal) -> Supervisor[LevelSample, PourProgress]:
        return Supervisor(Pour(self._setup, goal.target_fill), self._setup.gate(), self.arm_client, goal.plan_only)

    def percept(self) -> LevelSample | None:
        return self._sample

    def feedback_message(self, feedback: PourProgress | None) -> PourAction.Feedback:
        progress = feedback or PourProgress("waiting", None, 0.0)
        return PourAction.Feedback(phase=progress.phase, fill=or_nan(progress.fill), tilt=progress.tilt)

    def result_message(
        self, outcome: Outcome, supervisor: Supervisor[LevelSample, PourProgress] | None
    ) -> PourAction.Result:
        result = PourAction.Result(code=outcome.code.value, message=outcome.message, final_fill=math.nan)
        if supervisor and supervisor.feedback:
            result.final_fill = or_nan(supervisor.feedback.fill)
        if supervisor and supervisor.plan:
            result.plan = trajectory_message(supervisor.plan, self._setup.arm.chain.names)
        return result

    def _receive(self, level: LiquidLevel) -> None:
        fill = level.fill if math.isfinite(level.fill) else None
        taken, box = to_seconds(level.header.stamp), box_from_field(level.cup_box)
        self._sample = LevelSample(taken, fill, level.confidence, box, level.repeated)

    def _show(self) -> None:
        if not (self.active and self._markers.get_subscription_count()):
            return
        setup, frame, source = self._setup, self._setup.arm.profile.base_link, self._setup.source
        low, high = np.array([setup.cell.workspace.min, setup.cell.workspace.max])
        shown = [
            markers.shape("workspace", Marker.CUBE, frame, transform((low + high) / 2), high - low, (0, 1, 0, 0.05)),
            markers.shape("cup", Marker.CYLINDER, frame, setup.cell.target("cup"), (0.07, 0.07, 0.003), (1, 1, 1, 1)),
        ]
        with suppress(SkillError):
            frames = setup.arm.chain.frames(self.arm_client.joints().positions)
            if np.isfinite(frames).all():
                centre = frames[-1] @ source.lip.matrix() @ transform((-source.radius, 0, -source.height / 2))
                size = (2 * source.radius, 2 * source.radius, source.height)
                shown.append(markers.shape("source", Marker.CYLINDER, frame, centre, size, (0.2, 0.5, 1, 0.7)))
                shown.append(markers.shape("arm", Marker.LINE_STRIP, frame, np.eye(4), (0.03, 0, 0), (1, 0.6, 0, 1)))
                shown[-1].points = markers.points(np.vstack([np.zeros(3), frames[:, :3, 3]]))
        self._markers.publish(MarkerArray(markers=shown))


def main() -> int:
    return run_node(PourNode)


if __name__ == "__main__":
    sys.exit(main())
