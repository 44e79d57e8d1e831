"""Terms on the flange and the joints. Names that start with `tool` are in the flange's frame; the rest, the base's.

Each is a constraint unless it is given a `weight`, which makes it a cost per square metre or square radian.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from perception_core.arm import vectors as v
from perception_core.arm.chain import Chain
from perception_core.arm.compiled import helper
from perception_core.arm.ik.term import TOLERANCE, ArmPose, Rows, Term, make_term, set_row
from perception_core.arm.vectors import ZERO, Vector
from perception_core.errors import InputError
from perception_core.geometry import Floats

_IDENTITY = np.eye(4)


def pose(
    base_T_tool: ArrayLike,
    flange_T_tool: ArrayLike = _IDENTITY,
    weight: float | None = None,
    tolerance: float = TOLERANCE,
) -> Term:
    """The tool frame at a pose. Residuals: the offset in metres, then the rotation vector in radians."""
    return make_term("pose", _pose, (base_T_tool, flange_T_tool), 6, weight, tolerance, size=32)


def _pose(data: Floats, arm: ArmPose, out: Rows) -> None:
    origin = v.moved(arm.frames[-1], _column(data, 16, 3))
    # The rotation from target to tool is the sum of the outer products of their axes.
    x = y = z = ZERO
    for axis in range(3):
        found, wanted = v.rotated(arm.frames[-1], _column(data, 16, axis)), _column(data, 0, axis)
        x = v.plus(x, v.times(found, wanted[0]))
        y = v.plus(y, v.times(found, wanted[1]))
        z = v.plus(z, v.times(found, wanted[2]))
    turn, bend = _rotation_vector(x, y, z)
    for axis in range(3):
        unit = v.unit(axis)
        set_row(out, axis, origin[axis] - data[4 * axis + 3], arm, origin, unit, ZERO)
        # A row of the inverse of the rotation group's left Jacobian.
        once = v.cross(turn, unit)
        about = v.plus(unit, v.plus(v.times(once, 0.5), v.times(v.cross(turn, once), bend)))
        set_row(out, axis + 3, turn[axis], arm, origin, ZERO, about)


@helper
def _column(data: Floats, start: int, index: int) -> Vector:
    return data[start + index], data[start + index + 4], data[start + index + 8]


@helper
def _rotation_vector(x: Vector, y: Vector, z: Vector) -> tuple[Vector, float]:
    """Of the rotation with these columns; and the second-order coefficient of its inverse Jacobian."""
    skew = (y[2] - z[1], z[0] - x[2], x[1] - y[0])
    sine, cosine = v.length(skew) / 2, (x[0] + y[1] + z[2] - 1) / 2
    angle = math.atan2(sine, cosine)
    if sine > 1e-6:
        return v.times(skew, angle / (2 * sine)), (1 - angle * (1 + cosine) / (2 * sine)) / angle**2
    if cosine > 0:
        return v.times(skew, 0.5), 1 / 12
    # Half a turn: the axis is the longest column of R + I.
    longest = 0 if x[0] >= max(y[1], z[2]) else 1 if y[1] >= z[2] else 2
    return v.times(v.direction(v.plus((x, y, z)[longest], v.unit(longest))), angle), 1 / angle**2


def point(tool_point: ArrayLike, target: ArrayLike, weight: float | None = None, tolerance: float = TOLERANCE) -> Term:
    return make_term("point", _point, (tool_point, target), 3, weight, tolerance, size=6)


def _point(data: Floats, arm: ArmPose, out: Rows) -> None:
    found = v.moved(arm.frames[-1], v.read(data, 0))
    for axis in range(3):
        set_row(out, axis, found[axis] - data[3 + axis], arm, found, v.unit(axis), ZERO)


def axis(tool_axis: ArrayLike, target: ArrayLike, weight: float | None = None, tolerance: float = TOLERANCE) -> Term:
    """Two directions agree; the turn about them is free. Residuals: their difference, about radians when small."""
    return make_term("axis", _axis, (_unit(tool_axis), _unit(target)), 3, weight, tolerance, size=6)


def _axis(data: Floats, arm: ArmPose, out: Rows) -> None:
    found = v.rotated(arm.frames[-1], v.read(data, 0))
    for axis in range(3):
        set_row(out, axis, found[axis] - data[3 + axis], arm, ZERO, ZERO, v.cross(found, v.unit(axis)))


def plane(
    tool_point: ArrayLike,
    origin: ArrayLike,
    normal: ArrayLike,
    weight: float | None = None,
    tolerance: float = TOLERANCE,
) -> Term:
    """A point on the plane through `origin`."""
    return make_term("plane", _depth, (tool_point, origin, _unit(normal)), 1, weight, tolerance, size=9)


def half_space(
    tool_point: ArrayLike,
    origin: ArrayLike,
    normal: ArrayLike,
    weight: float | None = None,
    tolerance: float = TOLERANCE,
) -> Term:
    """A point on the side of the plane to which `normal` points."""
    data = (tool_point, origin, _unit(normal))
    return make_term("half-space", _depth, data, 1, weight, tolerance, inequality=True, size=9)


def _depth(data: Floats, arm: ArmPose, out: Rows) -> None:
    found, inwards = v.moved(arm.frames[-1], v.read(data, 0)), v.times(v.read(data, 6), -1.0)
    set_row(out, 0, v.dot(v.minus(found, v.read(data, 3)), inwards), arm, found, inwards, ZERO)


def gaze(
    tool_eye: ArrayLike,
    tool_axis: ArrayLike,
    target: ArrayLike,
    weight: float | None = None,
    tolerance: float = TOLERANCE,
) -> Term:
    """A ray from the flange, such as a camera's axis, passes through a point ahead of it."""
    return make_term("gaze", _gaze, (tool_eye, _unit(tool_axis), target), 3, weight, tolerance, size=9)


def _gaze(data: Floats, arm: ArmPose, out: Rows) -> None:
    eye, looking = v.moved(arm.frames[-1], v.read(data, 0)), v.rotated(arm.frames[-1], v.read(data, 3))
    offset = v.minus(v.read(data, 6), eye)
    towards, distance = v.direction(offset), v.length(offset) + 1e-12
    for axis in range(3):
        sideways = v.times(v.minus(v.unit(axis), v.times(towards, towards[axis])), 1 / distance)
        set_row(out, axis, looking[axis] - towards[axis], arm, eye, sideways, v.cross(looking, v.unit(axis)))


def posture(chain: Chain, positions: ArrayLike, weight: float | None = 1.0, tolerance: float = TOLERANCE) -> Term:
    """Stay near these joint positions. Unlike the others it is a cost unless `weight` is None."""
    count = len(chain.names)
    data = (positions, chain.continuous)
    return make_term("posture", _posture, data, count, weight, tolerance, size=2 * count, joints=count)


def _posture(data: Floats, arm: ArmPose, out: Rows) -> None:
    count = len(arm.positions)
    for joint in range(count):
        offset = arm.positions[joint] - data[joint]
        out.values[joint] = (offset + math.pi) % math.tau - math.pi if data[count + joint] else offset
        out.jacobian[joint, joint] = 1


def joint_limits(chain: Chain, margin: float, weight: float | None = None, tolerance: float = TOLERANCE) -> Term:
    """Keep `margin` from each end of each joint's range. The range itself always holds, with or without this."""
    count, data = len(chain.names), (chain.lower + margin, chain.upper - margin)
    return make_term("joint limits", _joint_limits, data, count, weight, tolerance, inequality=True, joints=count)


def _joint_limits(data: Floats, arm: ArmPose, out: Rows) -> None:
    count = len(arm.positions)
    for joint in range(count):
        below, above = data[joint] - arm.positions[joint], arm.positions[joint] - data[count + joint]
        out.values[joint] = max(below, above, -1e6)
        out.jacobian[joint, joint] = 0 if math.isinf(below) else -1 if below > above else 1


def _unit(direction: ArrayLike) -> Floats:
    direction = np.asarray(direction, float)
    if not (size := math.hypot(*direction.flat)) > 0:
        raise InputError("a term's axis or normal must not be zero")
    return direction / size
