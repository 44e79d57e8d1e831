"""An arm that holds a source of water over a cup."""

from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.ik import terms
from perception_core.arm.ik.collision_terms import clearance, self_collision
from perception_core.arm.ik.solver import Solver
from perception_core.geometry import transform
from perception_core.liquid.pouring.placement import lip_position
from perception_core.liquid.pouring.skill import PourSetup
from perception_sim.arm import SimulatedArm
from perception_sim.water import Water

_LONGEST_STEP = 0.01


class Cup(Protocol):
    @property
    def inner_height(self) -> float: ...

    @property
    def rim_radius(self) -> float: ...

    def volume_at(self, fill: float) -> float: ...

    def fill_at(self, volume: float) -> float: ...


def placed_arm(setup: PourSetup, rng: np.random.Generator) -> SimulatedArm:
    """The arm as an operator leaves it before a pour: source upright, lip over the cup and facing its x axis."""
    base_T_cup = setup.cell.target("cup")
    position = lip_position(setup.source, setup.rim_centre(), base_T_cup[:3, 0]) + rng.uniform(-0.003, 0.003, 3)
    base_T_lip = transform(position, Rotation.from_matrix(base_T_cup[:3, :3]))
    arm, model = setup.arm, setup.gate().model
    placed = [terms.pose(base_T_lip, setup.source.lip.matrix()), clearance(model), self_collision(model)]
    roomy = [terms.joint_limits(arm.chain, 0.6, weight=10.0), terms.posture(arm.chain, arm.profile.home)]
    return SimulatedArm(arm, Solver(arm.chain).solve([*placed, *roomy], arm.profile.home, candidates=8).positions, rng)


class PourScene:
    """The true state. The source is 70 to 90% full, which the skill is never told."""

    def __init__(self, setup: PourSetup, cup: Cup, seed: int, start_fill: float = 0.0) -> None:
        rng = np.random.default_rng(seed)
        self.arm, self.cup = placed_arm(setup, rng), cup
        self._flange_T_lip = setup.source.lip.matrix()
        in_source = float(setup.source.volume(0.0)) * rng.uniform(0.7, 0.9)
        self.water = Water(setup.source, in_source, setup.rim_centre(), cup.rim_radius, cup.volume_at(start_fill))

    @property
    def fill(self) -> float:
        return self.cup.fill_at(self.water.in_cup)

    def advance(self, seconds: float) -> None:
        steps = int(np.ceil(seconds / _LONGEST_STEP - 1e-9))
        for _ in range(steps):
            self.arm.advance(seconds / steps)
            base_T_lip = self.arm.chain.tip(self.arm.true_positions) @ self._flange_T_lip
            surface_depth = (1 - self.fill) * self.cup.inner_height
            self.water.advance(seconds / steps, base_T_lip, surface_depth, self.cup.volume_at(1.0))
