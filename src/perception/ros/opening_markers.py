"""An opening's outline, reference frame and plan, for RViz."""

import numpy as np
from visualization_msgs.msg import MarkerArray

from perception.ros.markers import arm_marker, line_marker, numbered
from perception_core.articulation.motion import Hinge
from perception_core.articulation.opening.skill import Opening
from perception_core.geometry import moved

_AXIS_LENGTH = 0.06


def opening_markers(skill: Opening, base: str) -> MarkerArray:
    markers, target, plan, motion = [], skill.target, skill.plan, skill.motion
    if target and motion:
        outline = target.corners[[0, 1, 2, 3, 0]]
        markers.append(line_marker("outline", outline))
        for name, end in zip("xyz", _AXIS_LENGTH * np.eye(3), strict=True):
            markers.append(line_marker(f"frame {name}", moved(target.base_T_frame, [0 * end, end]), 0.005))
        if isinstance(motion, Hinge):
            markers.append(line_marker("axis", motion.beside(target.corners)))
        if plan:
            chain = plan.around.arm.chain
            markers += [
                line_marker("opened", moved(motion.at(plan.total), outline)),
                line_marker("arc", target.anchor_path(motion, plan.total)),
                line_marker("tool path", plan.around.tool_pose(plan.whole.positions)[:, :3, 3], 0.002),
                *(arm_marker("planned arm", chain.frames(plan.path(share))) for share in (0, 0.5, 1)),
            ]
    return numbered(markers, base)
