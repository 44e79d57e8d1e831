"""The scene of open_book.launch.py, with a stand-in for the person who demonstrates."""

from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from numpy.typing import NDArray
from rclpy.qos import qos_profile_action_status_default
from std_srvs.srv import Trigger

from perception.ros.node import ManagedNode
from perception.simulation.scenes import Truth
from perception_core.arm.cell import load_cell
from perception_sim.articulated.demonstration import Demonstration
from perception_sim.articulated.scene import Scene
from perception_sim.articulated.specimens import Kind

_HESITATION = 0.5


class OpeningView:
    """While a learning goal runs, a person opens the object once. When it ends, they put another in its place."""

    def __init__(self, node: ManagedNode[Any], kind: Kind, seed: int, robot: str, cell: str) -> None:
        self.scene, self._node, self._seed = Scene(kind, seed, robot=robot, cell=load_cell(cell)), node, seed
        self.lens = self.scene.camera.lens
        self._demonstration: Demonstration | None = None
        self._seconds = 0.0
        topic = "learn_constrained_task/_action/status"
        self._goals = node.create_subscription(GoalStatusArray, topic, self._note, qos_profile_action_status_default)
        self._next = node.create_service(Trigger, "sim/next_object", self._replace)

    @property
    def frame_rate(self) -> float:
        """A changed picture takes a tenth of a second to draw, so few are taken while the arm has it changing."""
        return 10.0 if self._demonstration or not self.scene.arm.running() else 2.0

    def close(self) -> None:
        self._node.destroy_subscription(self._goals)
        self._node.destroy_service(self._next)
        self.scene.close()

    def advance(self, seconds: float) -> None:
        if self._demonstration is None:
            self.scene.arm.advance(seconds)
        else:
            self._seconds += seconds
            self.scene.arm.time += seconds

    def view(self) -> tuple[NDArray[np.uint8], Truth]:
        scene = self.scene
        self._frame = self._demonstration.frame(self._seconds) if self._demonstration else scene.frame()
        truth = {"object": scene.number, "opening": scene.opening, "held": scene.is_held(), "shift": scene.shift()}
        return self._frame.rgb, {**truth, "width": scene.specimen.size[0], "height": scene.specimen.size[1]}

    def depth(self) -> NDArray[np.float32]:
        return self._frame.depth

    def _note(self, goals: GoalStatusArray) -> None:
        watched = any(goal.status == GoalStatus.STATUS_EXECUTING for goal in goals.status_list)
        if watched and self._demonstration is None and not self.scene.arm.running():
            self._demonstration, self._seconds = Demonstration(self.scene, self._seed), -_HESITATION
        elif not watched and self._demonstration is not None:
            self._demonstration = None
            # A goal that was refused at once has shown nothing.
            if self._seconds > 0:
                self.scene.put()

    def _replace(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self._demonstration is None and not self.scene.arm.running() and not self.scene.is_held()
        if response.success:
            self.scene.put()
        response.message = f"another {self.scene.kind} is there" if response.success else "the object is in use"
        return response
