"""From a camera's point cloud to the obstacles in it."""

import numpy as np

from perception_core.arm.collision.kernels import POINT_RADIUS
from perception_core.arm.collision.model import CollisionModel
from perception_core.geometry import Floats

_TABLE_BAND = 0.015


def obstacle_points(model: CollisionModel, points: Floats, positions: Floats) -> Floats:
    """Of `points` (m, 3) in the base frame: those in the workspace, above the table and not on the arm, thinned.

    `positions` are the joints' when the cloud was taken. The arm includes its tool and what it holds.
    """
    low, high = np.array([model.cell.workspace.min, model.cell.workspace.max])
    low[2] = max(low[2], model.cell.table_height + _TABLE_BAND)
    # NaN fails both comparisons.
    points = points[((points > low) & (points < high)).all(axis=1)]
    voxels = ((points - low) / POINT_RADIUS).astype(np.int64)
    _, kept = np.unique(voxels @ (1 << 40, 1 << 20, 1), return_index=True)
    return points[kept][~model.is_on_arm(points[kept], positions)]
