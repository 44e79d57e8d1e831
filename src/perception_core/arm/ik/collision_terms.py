"""Terms that keep the arm from itself and from its surroundings. One residual for each pair of links, or each link."""

from perception_core.arm import vectors as v
from perception_core.arm.collision.kernels import body_row, nearest_between, nearest_obstacle, pair_bodies
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.ik.term import TOLERANCE, ArmPose, Rows, Term, TermKernel, add_gradient, make_term
from perception_core.arm.vectors import ZERO
from perception_core.geometry import Floats

# The solver sees a contact coming from this far off.
_LOOK_AHEAD = 0.03


def clearance(model: CollisionModel, margin: float = 0.015, weight: float | None = None) -> Term:
    """Keep `margin` from the table, the workspace's edge, obstacles, keep-out zones and the point cloud."""
    return _term("clearance", _clearance, model, model.counts[0] - 1, margin, weight)


def _clearance(data: Floats, arm: ArmPose, out: Rows) -> None:
    margin, scene = data[0], data[1:]
    for row in range(len(out.values)):
        contact = nearest_obstacle(scene, arm.frames, row + 1, margin + _LOOK_AHEAD)
        carriers = min(int(scene[body_row(scene, row + 1)]) + 1, len(arm.positions))
        out.values[row] = margin - contact.distance
        add_gradient(out.jacobian[row], arm, contact.point, v.times(contact.away, -1.0), ZERO, carriers)


def self_collision(model: CollisionModel, margin: float = 0.005, weight: float | None = None) -> Term:
    """Keep `margin` between the links, the tool and the held object."""
    return _term("self-collision", _self_collision, model, model.counts[1], margin, weight)


def _self_collision(data: Floats, arm: ArmPose, out: Rows) -> None:
    margin, scene = data[0], data[1:]
    for row in range(len(out.values)):
        contact = nearest_between(scene, arm.frames, row, margin + _LOOK_AHEAD)
        out.values[row] = margin - contact.distance
        # The joints that carry both bodies cancel out.
        for body, sign in zip(pair_bodies(scene, row), (1.0, -1.0)):  # noqa: B905 (Numba lacks strict)
            carriers = min(int(scene[body_row(scene, body)]) + 1, len(arm.positions))
            add_gradient(out.jacobian[row], arm, contact.point, v.times(contact.away, sign), ZERO, carriers)


def _term(name: str, kernel: TermKernel, model: CollisionModel, rows: int, margin: float, weight: float | None) -> Term:
    joints = len(model.arm.chain.names)
    return make_term(
        name, kernel, (float(margin), model.scene), rows, weight, TOLERANCE, inequality=True, joints=joints
    )
