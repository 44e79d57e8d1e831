"""An arm that holds a source of water beside a cup."""

from contextlib import suppress
from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.ik import terms
from perception_core.arm.ik.collision_terms import clearance, self_collision
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.geometry import Floats, lean, transform
from perception_core.liquid.pouring.placement import lip_position
from perception_core.liquid.pouring.setup import PourSetup
from perception_sim.arm import SimulatedArm
from perception_sim.water import Water

_LONGEST_STEP = 0.01
_PARKED = np.array([-0.12, 0.05, 0.01])
"""From over the cup, along the axes of the cell's `cup`."""
LIP_ERROR = 0.005


class Cup(Protocol):
    @property
    def inner_height(self) -> float: ...

    @property
    def rim_radius(self) -> float: ...

    def volume_at(self, fill: float) -> float: ...

    def fill_at(self, volume: float) -> float: ...


def placed_arm(setup: PourSetup, rng: np.random.Generator) -> SimulatedArm:
    """The arm as an operator leaves it: the source upright, a little way from the cup, and facing its x axis."""
    base_T_cup = setup.cell.target("cup")
    position = lip_position(setup.source, setup.rim_centre(), base_T_cup[:3, 0])
    base_T_lip = transform(position, Rotation.from_matrix(base_T_cup[:3, :3]))
    arm, model, flange_T_lip = setup.arm, setup.gate().model, setup.source.lip.matrix()
    solver, free = Solver(arm.chain), [clearance(model), self_collision(model)]
    roomy = [terms.joint_limits(arm.chain, 0.6, weight=10.0), terms.posture(arm.chain, arm.profile.home)]
    positions = solver.solve([terms.pose(base_T_lip, flange_T_lip), *free, *roomy], arm.profile.home, 8).positions
    with suppress(IkError):  # In a tight cell it starts over the cup.
        parked = base_T_lip @ transform(_PARKED + rng.uniform(-0.02, 0.02, 3))
        positions = solver.solve([terms.pose(parked, flange_T_lip), *free], positions, 1).positions
    return SimulatedArm(arm, positions, rng)


class PourScene:
    """The true state. The skill is never told how full the source is, how it pours, or where its lip truly is."""

    def __init__(self, setup: PourSetup, cup: Cup, seed: int, start_fill: float = 0.0) -> None:
        rng = np.random.default_rng(seed)
        self.arm, self.cup, self._source = placed_arm(setup, rng), cup, setup.source
        self.grip_width, error = setup.source.grip_width or 0.0, rng.standard_normal(3)
        self._flange_T_lip = setup.source.lip.matrix() @ transform(LIP_ERROR * error / np.linalg.norm(error))
        in_source = float(setup.source.volume(0.0)) * rng.uniform(0.7, 0.9)
        self.water = Water(setup.source, in_source, setup.rim_centre(), cup.rim_radius, cup.volume_at(start_fill))
        self.water.readiness, self.water.cling = rng.uniform(0.75, 1.25), rng.uniform(0, 0.002)

    @property
    def fill(self) -> float:
        return self.cup.fill_at(self.water.in_cup)

    @property
    def would_drain(self) -> float:
        """What would still reach the cup if the arm were stopped dead now."""
        above_the_lip = self.water.in_source - float(self._source.volume(lean(self._base_T_lip())))
        return max(above_the_lip, 0) + self.water.in_air

    def _base_T_lip(self) -> Floats:
        return self.arm.chain.tip(self.arm.true_positions) @ self._flange_T_lip

    def advance(self, seconds: float) -> None:
        steps = int(np.ceil(seconds / _LONGEST_STEP - 1e-9))
        for _ in range(steps):
            self.arm.advance(seconds / steps)
            surface_depth = (1 - self.fill) * self.cup.inner_height
            self.water.advance(seconds / steps, self._base_T_lip(), surface_depth, self.cup.volume_at(1.0))
