"""A pour in lock-step. A noisy gauge stands in for the network, so that the control alone is tested."""

from dataclasses import dataclass

import numpy as np

from perception_core.arm.lockstep import run_lockstep
from perception_core.arm.supervisor import Supervisor
from perception_core.camera.region import Box
from perception_core.geometry import lean
from perception_core.liquid.pouring.setup import PourSetup
from perception_core.liquid.pouring.skill import Pour
from perception_core.liquid.pouring.watch import LevelSample
from perception_sim.lockstep import PourWorld
from perception_sim.pouring import PourScene


@dataclass
class Cylinder:
    rim_radius: float = 0.033
    inner_height: float = 0.1

    def volume_at(self, fill):
        return np.pi * self.rim_radius**2 * self.inner_height * fill

    def fill_at(self, volume):
        return volume / self.volume_at(1)


class Trial:
    def __init__(self, target=0.5, robot="fr3", start=0.0, cup=None, fault=None, seed=0, plan_only=False, told=None):
        """`fault` changes each sample from the moment the cup is a fifth full. `told` changes the skill's set-up."""
        self.setup = PourSetup.load(robot, "sim", "sim")
        self.place, self.phases, self.worst_drain = None, [], 0
        self.scene = PourScene(self.setup, cup or Cylinder(), seed, start)
        self.rng, self.fault = np.random.default_rng(seed), fault
        self.world = PourWorld(self.scene, self.gauge)
        told = told(self.setup) if told else self.setup
        self.supervisor = Supervisor(Pour(told, target), told.gate(), self.world, plan_only)

    def gauge(self, scene):
        fill = max(0.0, scene.fill + self.rng.normal(0, 0.004))
        sample = LevelSample(scene.arm.time, fill, 0.9, Box(100, 100, 200, 300), place=self.place)
        self.phases.append(self.supervisor.feedback and self.supervisor.feedback.phase)
        room = scene.cup.volume_at(1) - scene.water.in_cup
        self.worst_drain = max(self.worst_drain, scene.would_drain / max(room, 1e-12))
        return self.fault(sample) if self.fault and scene.fill >= 0.2 else sample

    def run(self, cancelled=lambda: False):
        return run_lockstep(self.supervisor, self.world, cancelled)

    def base_T_lip(self):
        return self.setup.arm.chain.tip(self.scene.arm.true_positions) @ self.setup.source.lip.matrix()

    def assert_upright_and_dry(self):
        assert lean(self.base_T_lip()) < 1e-3
        assert not self.scene.arm.running()
        assert self.scene.water.spilled == 0
