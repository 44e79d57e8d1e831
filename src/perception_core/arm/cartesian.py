"""Joint paths that carry a tool along a line, an arc or any curve, on one branch of the kinematics."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from perception_core.arm.chain import Chain
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.ik import terms
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.errors import InputError
from perception_core.geometry import Floats, pose_distance, transform
from perception_core.outcome import Code, SkillError

Curve = Callable[[float], Floats]
"""The tool's pose in the base frame, for a share of the way from 0 to 1."""

_SPACING = np.array([0.01, 0.04])
"""The most metres and radians between the poses that are solved."""
_LARGEST_JOINT_STEP = 0.25
_LARGEST_DEVIATION = np.array([0.0005, 0.005])


def line(start: Floats, end: Floats) -> Curve:
    """Straight between two poses, turning evenly."""
    first = Rotation.from_matrix(start[:3, :3])
    turn = (Rotation.from_matrix(end[:3, :3]) * first.inv()).as_rotvec()
    shift = end[:3, 3] - start[:3, 3]
    return lambda share: transform(start[:3, 3] + share * shift, Rotation.from_rotvec(share * turn) * first)


def arc(start: Floats, centre: ArrayLike, axis: ArrayLike, angle: float) -> Curve:
    """The pose swings by `angle` about the line through `centre` along `axis`, as a door's handle does."""
    if not (size := np.linalg.norm(axis)) > 0:
        raise InputError("an arc's axis must not be zero")
    turn, from_centre = angle * np.asarray(axis) / size, transform(np.negative(centre)) @ start
    return lambda share: transform(centre, Rotation.from_rotvec(share * turn)) @ from_centre


def follow(
    chain: Chain, curve: Curve, start: Floats, flange_T_tool: Floats, guide: Callable[[float], Floats] | None = None
) -> CubicSpline:
    """The joint path over 0 to 1. `curve` must begin where the tool is at `start`. Raises SkillError.

    A redundant arm moves as little as it can, or stays near the joint positions that `guide` gives for each share.
    """
    if (pose_distance(curve(0), chain.tip(start) @ flange_T_tool) > _LARGEST_DEVIATION).any():
        raise InputError("the curve does not begin at the tool's present pose")
    # Chords of a coarse sampling, since the ends alone would miss a full circle.
    coarse = np.array([curve(share) for share in np.linspace(0, 1, 17)])
    poses = int(np.ceil((pose_distance(coarse[1:], coarse[:-1]).sum(axis=0) / _SPACING).max())) + 3
    shares, solver, path = np.linspace(0, 1, poses), Solver(chain), [start]
    for share in shares[1:]:
        near = path[-1]
        if guide is not None:
            near = start + guide(share) - guide(0) - share * chain.difference(start, guide(0))
        try:
            positions = solver.solve([terms.pose(curve(share), flange_T_tool, tolerance=1e-8)], near, 1).positions
        except IkError as error:
            raise SkillError(Code.UNREACHABLE, f"{share:.0%} of the way along, {error}") from error
        if (steps := np.abs(positions - path[-1])).max() > _LARGEST_JOINT_STEP:
            joint = chain.names[steps.argmax()]
            raise SkillError(Code.UNREACHABLE, f"{share:.0%} of the way along, {joint} would flip at a singularity")
        path.append(positions)
    spline, between = CubicSpline(shares, path), (shares[1:] + shares[:-1]) / 2
    deviations = pose_distance(chain.tip(spline(between)) @ flange_T_tool, np.array([curve(s) for s in between]))
    if (deviations > _LARGEST_DEVIATION).any():
        raise SkillError(Code.UNREACHABLE, "the tool would stray from the path near a singularity or a joint's limit")
    return spline


def plan_cartesian(
    model: CollisionModel, curve: Curve, start: Floats, guide: Callable[[float], Floats] | None = None
) -> CubicSpline:
    """`follow` with the cell's tool, refused if the arm or what it holds would touch anything."""
    path = follow(model.arm.chain, curve, start, model.cell.tool.matrix(), guide)
    if overlap := model.overlap(path(np.linspace(0, 1, 4 * len(path.x)))):
        raise SkillError(Code.NO_PATH, f"along the path, {overlap}")
    return path
