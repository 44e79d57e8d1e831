"""Find joint positions that meet a list of terms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perception_core.arm.chain import Chain
from perception_core.arm.ik.descent import OTHER_ARM, SOLVED, residuals, search
from perception_core.arm.ik.term import Rows, Term
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

RANGE_MARGIN = 0.02
"""What motions keep from the ends of a joint's range, where a tracking error would trip the controller."""


def stop_margins(chain: Chain, margin: float = RANGE_MARGIN) -> Floats:
    """For each joint. A short slide keeps less."""
    return np.minimum(margin, (chain.upper - chain.lower) / 20)


class Solution(NamedTuple):
    positions: Floats
    cost: float


class IkError(SkillError):
    def __init__(self, term: Term, index: int, shortfall: float, nearest: Floats) -> None:
        super().__init__(
            Code.UNREACHABLE, f"the {term.name} term (number {index + 1}) is missed by {shortfall:.3g} m or rad at best"
        )
        self.term, self.shortfall, self.nearest = term, shortfall, nearest


class Solver:
    def __init__(self, chain: Chain, margin: float = RANGE_MARGIN) -> None:
        """Every answer keeps `margin` from the ends of the joints' ranges."""
        self.chain = chain
        margins = stop_margins(chain, margin)
        self._model = (chain.offsets, chain.sliding, np.array([chain.lower + margins, chain.upper - margins]))

    def solve(
        self, terms: Sequence[Term], start: ArrayLike, attempts: int = 400, candidates: int = 2, seed: int = 0
    ) -> Solution:
        """Search from `start`, then from other starts chosen by `seed`, or raise IkError. It is repeatable.

        With `attempts=1` the answer stays on the start's branch. With costs, it is the cheapest of `candidates` local
        minima. Continuous joints come back within half a turn of `start`.
        """
        start = self._one_pose(start)
        positions = np.empty(len(start))
        verdict, amount = search(*self._model, _packed(terms), start, positions, seed, attempts, candidates)
        if verdict == SOLVED:
            return Solution(positions, amount)
        if verdict == OTHER_ARM:
            raise InputError("a term was made for an arm with another number of joints")
        if not math.isfinite(amount):
            raise InputError(f"the {terms[verdict].name} term holds NaN or infinity")
        raise IkError(terms[verdict], verdict, amount, positions)

    def residuals(self, terms: Sequence[Term], positions: ArrayLike) -> Rows:
        """Every term's residuals and their Jacobian, as the solver sees them."""
        return residuals(*self._model, _packed(terms), self._one_pose(positions))

    def _one_pose(self, positions: ArrayLike) -> Floats:
        positions = self.chain.checked(positions)
        if positions.ndim != 1 or not math.isfinite(positions.dot(positions)):
            raise InputError("IK starts from one set of finite joint positions")
        return positions


def _packed(terms: Sequence[Term]) -> Floats:
    if not terms:
        raise InputError("IK needs at least one term")
    return terms[0].packed if len(terms) == 1 else np.concatenate([term.packed for term in terms])
