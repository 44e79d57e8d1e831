"""Eigenvalues of a symmetric 3x3 matrix. NumPy's call takes ten times as long, and Numba's would load SciPy."""

import math

import numpy as np

from perception_core.arm.compiled import helper, kernel
from perception_core.articulation.joints.model import Floats

_SWEEPS = 8
"""Four nearly always reach the last digit."""


@helper
def _turn(rows: Floats, p: int, q: int, cosine: float, sine: float) -> None:
    for k in range(3):
        rows[p, k], rows[q, k] = cosine * rows[p, k] - sine * rows[q, k], sine * rows[p, k] + cosine * rows[q, k]


@kernel
def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """The values, smallest first, and their vectors as rows, by Jacobi's rotations. It overwrites the matrix."""
    values, vectors = np.empty(3), np.zeros((3, 3))
    for k in range(3):
        values[k], vectors[k, k] = matrix[k, k], 1
    for step in range(3 * _SWEEPS):
        p, q, r = step % 3, (step + 1) % 3, (step + 2) % 3
        off, gap = matrix[p, q], (values[q] - values[p]) / 2
        if off * off <= 1e-34 * abs(values[p] * values[q]):
            continue
        tangent = off / (gap + math.copysign(math.hypot(gap, off), gap))
        cosine = 1 / math.sqrt(1 + tangent**2)
        values[p], values[q] = values[p] - tangent * off, values[q] + tangent * off
        _turn(vectors, p, q, cosine, cosine * tangent)
        _turn(matrix, p, q, cosine, cosine * tangent)
        matrix[p, q], matrix[q, p], matrix[r, p], matrix[r, q] = 0, 0, matrix[p, r], matrix[q, r]
    for p in (0, 1, 0):
        if values[p] > values[p + 1]:
            values[p], values[p + 1] = values[p + 1], values[p]
            _turn(vectors, p, p + 1, 0.0, 1.0)
    return values, vectors
