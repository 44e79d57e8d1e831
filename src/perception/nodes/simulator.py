"""Stands in for a camera driver and an arm's driver. True state goes to a file, never to a topic."""

import json
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field
from rosgraph_msgs.msg import Clock

from perception.graphs.arguments import SIM
from perception.ros.convert import NANOSECONDS, time_message
from perception.ros.node import ManagedNode, NodeSettings, run_node
from perception.simulation.camera import SimulatedCamera
from perception.simulation.robot import SimulatedRobot
from perception.simulation.scenes import ClothView, PourView, Scene
from perception_core.arm.profile import load_arm
from perception_core.liquid.pouring.setup import PourSetup
from perception_sim.arm import SimulatedArm
from perception_sim.gripper import SimulatedGripper
from perception_sim.pouring import placed_arm

_PERIOD = 0.01
# On a machine that cannot keep up, simulated time slows down instead of leaping.
_LONGEST_STEP = 0.05
_CUP_DEPTH_PERIOD = 0.2


class Settings(NodeSettings):
    scene: Literal["cloth", "pour", "arm", "book", "door", "drawer"] = Field(
        "cloth", description="A cloth, an arm that holds a source over a cup, an arm at home, or something to open."
    )
    camera: bool = Field(True, description="In the pour scene: render the cup and drive /clock, or follow ROS time.")
    seed: int = Field(0, ge=0, description="Chooses the object, the scene and the noise.")
    sim_robot: str = Field("fr3", description="The arm's profile: fr3, panda, gen3 or a YAML file.")
    cell: str = Field(SIM, description="The cell file.")
    source: str = Field(SIM, description="The file that describes the vessel in the hand.")
    start_fill: float = Field(0.0, ge=0, le=1, description="How full the cup is at first.")
    object_width: float = Field(0.0, ge=0, description="Of an object between the fingers; 0 for none.")
    truth_log: str = Field("", description="A file to which each frame's true state is appended, as JSON lines.")


class Simulator(ManagedNode[Settings]):
    def __init__(self) -> None:
        super().__init__("simulator", Settings)
        self._scene: Scene | None = None
        self._robot: SimulatedRobot | None = None
        self._time = 0

    def load(self) -> None:
        settings = self.settings
        self._scene = self._robot = None
        with ExitStack() as opened:
            if settings.scene != "arm" and (settings.scene != "pour" or settings.camera):
                # Advertised before the slow part, so that monitors report a wait and not a missing camera.
                self._camera = opened.enter_context(closing(SimulatedCamera(self)))
                self.get_logger().info(f"rendering the {settings.scene} scene; a new seed takes up to a minute")
            if settings.scene == "cloth":
                self._scene = ClothView(settings.seed)
            else:
                self._arm, gripper = self._make_arm()
                self._arm.time = self._time / NANOSECONDS
                self._robot = SimulatedRobot(self, self._arm, gripper)
                opened.callback(self._robot.close)
            if self._scene is not None:
                opened.callback(self._scene.close)
                self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
                opened.callback(self.destroy_publisher, self._clock_publisher)
            log = Path(settings.truth_log).expanduser()
            self._truth = opened.enter_context(log.open("a", buffering=1)) if settings.truth_log else None
            self._opened = opened.pop_all()

    def _make_arm(self) -> tuple[SimulatedArm, SimulatedGripper | None]:
        settings, rng, held_width = self.settings, np.random.default_rng(self.settings.seed), 0.0
        if settings.scene == "arm":
            model = load_arm(settings.sim_robot)
            arm = SimulatedArm(model, np.array(model.profile.home), rng)
        elif settings.scene == "pour":
            setup = PourSetup.load(settings.sim_robot, settings.cell, settings.source)
            arm = self._show_cup(setup) if settings.camera else placed_arm(setup, rng)
            held_width = setup.source.grip_width or 0.0
        else:
            assert settings.scene != "cloth"
            from perception.simulation.opening import OpeningView  # MuJoCo is slow to load.

            self._scene = view = OpeningView(self, settings.scene, settings.seed, settings.sim_robot, settings.cell)
            self._camera.mount(view.scene.arm.arm.profile.base_link, view.scene.calibration, view.depth)
            return view.scene.arm, view.scene.arm.gripper
        if (profile := arm.arm.profile.gripper) is None:
            return arm, None
        return arm, SimulatedGripper(profile, settings.object_width or held_width, held_width > 0)

    def _show_cup(self, setup: PourSetup) -> SimulatedArm:
        self._scene = view = PourView(setup, self.settings.seed, self.settings.start_fill)
        self._camera.mount(setup.arm.profile.base_link, view.base_T_camera, view.depth, _CUP_DEPTH_PERIOD)
        return view.scene.arm

    def start(self) -> None:
        self._ticked = time.monotonic()
        self._timer = self.every(_PERIOD, self._tick)
        self.get_logger().info("running")

    def stop(self) -> None:
        self.destroy_timer(self._timer)
        if self._robot is not None:
            self._robot.controller.halt()

    def unload(self) -> None:
        self._opened.close()

    def _tick(self) -> None:
        if self._scene is None:
            self._time = self.get_clock().now().nanoseconds
            self._arm.advance(self._time / NANOSECONDS - self._arm.time)
        else:
            self._advance(self._scene)
        if self._robot is not None:
            self._robot.publish(time_message(self._time))

    def _advance(self, scene: Scene) -> None:
        last, self._ticked = self._ticked, time.monotonic()
        step = round(min(self._ticked - last, _LONGEST_STEP) * NANOSECONDS)
        self._time += step
        scene.advance(step / NANOSECONDS)
        self._clock_publisher.publish(Clock(clock=time_message(self._time)))
        self._camera.deliver(self._time)
        if self._camera.due(self._time, scene.frame_rate):
            rgb, truth = scene.view()
            self._camera.take(self._time, rgb, scene.lens)
            if self._truth is not None:
                print(json.dumps({"stamp_ns": self._time, **truth}), file=self._truth)


def main() -> int:
    return run_node(Simulator)


if __name__ == "__main__":
    sys.exit(main())
