"""Compile every kernel, or load it from the cache, so that no motion waits for the compiler."""

from contextlib import suppress

import numpy as np

from perception_core.arm.cell import load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.ik import collision_terms, terms
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.arm.profile import load_arm


def warm_up(model: CollisionModel) -> None:
    chain, home, up = model.arm.chain, np.array(model.arm.profile.home), (0, 0, 1)
    chain.jacobian(home)
    model.clearance(home)
    model.segment_is_clear(home, home, 0.001)
    model.is_on_arm([up], home)
    every_term = [
        terms.pose(chain.tip(home)),
        terms.point(up, up),
        terms.axis(up, up),
        terms.plane(up, up, up),
        terms.gaze(up, up, up),
        terms.posture(chain, home),
        terms.joint_limits(chain, 0.1),
        collision_terms.clearance(model),
        collision_terms.self_collision(model),
    ]
    with suppress(IkError):
        Solver(chain).solve(every_term, home, attempts=1)


if __name__ == "__main__":
    warm_up(CollisionModel(load_arm("fr3"), load_cell("sim")))
