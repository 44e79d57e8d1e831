"""What an IK term is, and what its kernel is given.

A kernel is `kernel(data, pose, out)`. From the term's numbers and the arm's pose it fills `out.values` with residuals
and `out.jacobian`, which arrives zeroed, with their derivatives by each joint. A residual should be zero or, in an
inequality, at most zero.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numba
import numpy as np
from numpy.typing import ArrayLike

from perception_core.arm.compiled import callback, helper
from perception_core.arm.vectors import Vector, column, cross, dot, minus, plus, read
from perception_core.errors import InputError
from perception_core.geometry import Floats

TOLERANCE = 1e-5
ADDRESS, SIZE, ROWS, INEQUALITY, WEIGHT, ALLOWANCE, JOINTS, HEADER = range(8)


class ArmPose(NamedTuple):
    positions: Floats
    frames: Floats
    """Each joint's frame and last the flange's, in the base frame."""
    twists: Floats


class Rows(NamedTuple):
    values: Floats
    jacobian: Floats


class Term(NamedTuple):
    name: str
    packed: Floats
    """A header, then the kernel's data: a whole problem crosses into the solver as one array."""

    def __reduce__(self) -> NoReturn:
        raise TypeError("a term holds an address in this process; make it in the process that solves with it")


TermKernel = Callable[[Floats, ArmPose, Rows], None]


def make_term(
    name: str,
    kernel: TermKernel,
    data: tuple[ArrayLike, ...],
    rows: int,
    weight: float | None = None,
    tolerance: float = TOLERANCE,
    *,
    inequality: bool = False,
    size: int | None = None,
    joints: int = 0,
) -> Term:
    """With no `weight`, a constraint: each residual must be within `tolerance`. With one, a cost: weight * residual^2.

    `data` is flattened, and must hold `size` numbers. `joints` ties the term to arms with that many.
    """
    if not tolerance > 0 or not (weight is None or weight > 0):
        raise InputError(f"the {name} term needs a positive weight and tolerance")
    header = (_compiled(kernel).address, 0, rows, inequality, weight or 0, tolerance, joints)
    packed = np.concatenate((header, *data), axis=None, dtype=float)
    packed[SIZE] = len(packed)
    if size is not None and len(packed) != HEADER + size:
        raise InputError(f"the {name} term got {len(packed) - HEADER} numbers, not {size}; check its arguments' shapes")
    return Term(name, packed)


@functools.cache
def _compiled(kernel: TermKernel) -> Any:
    vector, matrix, stack = np.empty(1), np.empty((1, 1)), np.empty((1, 1, 1))
    examples = (vector, ArmPose(vector, stack, matrix), Rows(vector, matrix))
    return callback(kernel, *map(numba.typeof, examples))


@helper
def add_gradient(row: Floats, pose: ArmPose, point: Vector, along: Vector, about: Vector, joints: int) -> None:
    """Add the derivative of a residual that grows as `point` moves `along` and its body turns `about`.

    The point is in the base frame, on the body that the first `joints` joints carry.
    """
    about = plus(about, cross(minus(point, column(pose.frames[-1], 3)), along))
    for joint in range(joints):
        row[joint] += dot(read(pose.twists[joint], 0), along) + dot(read(pose.twists[joint], 3), about)


@helper
def set_row(out: Rows, row: int, value: float, pose: ArmPose, point: Vector, along: Vector, about: Vector) -> None:
    """A residual on the flange's body, with its derivative as for `add_gradient`."""
    out.values[row] = value
    add_gradient(out.jacobian[row], pose, point, along, about, len(pose.positions))
