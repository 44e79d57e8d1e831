"""Three-vectors for kernels, as tuples: unlike small arrays, they stay in registers."""

import math
from typing import Any

from perception_core.arm.compiled import helper
from perception_core.geometry import Floats

Vector = tuple[Any, Any, Any]
ZERO = (0.0, 0.0, 0.0)


@helper
def read(values: Floats, start: int) -> Vector:
    return values[start], values[start + 1], values[start + 2]


@helper
def column(matrix: Floats, index: int) -> Vector:
    """Of a transform: its x, y or z axis, or with index 3 its origin."""
    return matrix[0, index], matrix[1, index], matrix[2, index]


@helper
def unit(axis: int) -> Vector:
    return 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)


@helper
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@helper
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@helper
def direction(a: Vector) -> Vector:
    """Zero stays zero."""
    return times(a, 1 / (length(a) + 1e-300))


@helper
def rotated(a_T_b: Floats, v: Vector) -> Vector:
    return dot(read(a_T_b[0], 0), v), dot(read(a_T_b[1], 0), v), dot(read(a_T_b[2], 0), v)


@helper
def moved(a_T_b: Floats, point: Vector) -> Vector:
    return plus(rotated(a_T_b, point), column(a_T_b, 3))
