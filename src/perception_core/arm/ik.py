"""Inverse kinematics by damped least squares. The answer stays on the seed's branch."""

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.chain import Chain
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

_TOLERANCE = 1e-7
_LIMIT_MARGIN = 0.02
_LONGEST_STEP = 0.3


def solve_pose(chain: Chain, base_T_tip: Floats, seed: Floats) -> Floats:
    positions = seed
    for _ in range(200):
        found = chain.tip(positions)
        turn = Rotation.from_matrix(base_T_tip[:3, :3] @ found[:3, :3].T).as_rotvec()
        error = np.concatenate([base_T_tip[:3, 3] - found[:3, 3], turn])
        if np.abs(error).max() < _TOLERANCE:
            return positions
        jacobian = chain.jacobian(positions)
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + (1e-6 + 0.1 * error @ error) * np.eye(6), error)
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        positions = np.clip(positions + step, chain.lower + _LIMIT_MARGIN, chain.upper - _LIMIT_MARGIN)
    miss = f"{1000 * np.linalg.norm(error[:3]):.1f} mm and {np.degrees(np.linalg.norm(error[3:])):.1f} degrees"
    raise SkillError(Code.UNREACHABLE, f"the arm cannot reach the pose; it stays {miss} short")
