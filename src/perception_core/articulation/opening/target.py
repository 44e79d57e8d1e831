"""The object to open, as one RGB-D frame shows it. Everything is in the arm's base frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.grasp import Grasp
from perception_core.articulation.motion import Hinge, Motion
from perception_core.geometry import Floats, moved, transform, unit

_CLEARLY = np.radians(12)


@dataclass(frozen=True)
class Target:
    corners: Floats
    """(4, 3) of the closed face, counter-clockwise from outside."""
    base_T_marker: Floats
    grasp: Grasp
    base_T_frame: Floats
    """The reference frame: z along the face's normal and, for a hinged edge, y along the axis."""
    motion: Motion
    cloud: Floats
    """(m, 3): all that the camera sees."""
    viewpoint: Floats
    pivot: Floats | None = None
    """Where a tab swivels."""
    lag: float = 0.0
    """The share of the part's turn that the hand leaves out: all of it for a tab, and none for a rigid handle."""
    marker: str = ""
    begun: float = 0.0
    """How far the part is open already, when it is gripped anew."""

    @cached_property
    def anchor(self) -> Floats:
        """The point that the hand and the part share."""
        return self.grasp_point if self.pivot is None else self.pivot

    @cached_property
    def face_points(self) -> Floats:
        """Over the closed face, about 2 cm apart."""
        origin, sides = self.corners[0], self.corners[[1, 3]] - self.corners[0]
        shares = [np.linspace(0, 1, 2 + int(length / 0.02)) for length in np.linalg.norm(sides, axis=1)]
        return np.asarray(origin + np.stack(np.meshgrid(*shares), axis=-1).reshape(-1, 2) @ sides)

    def anchor_path(self, motion: Motion, opening: float) -> Floats:
        return np.array([moved(motion.at(value), self.anchor) for value in np.linspace(0, opening, 30)])

    def after(self, opening: float) -> "Target":
        """As it will stand then. The cloud keeps the closed face too, for the cabinet behind it."""
        move = self.motion.at(opening)
        cloud = np.vstack([self.cloud, moved(move, np.vstack([self.face_points, self.grasp_point]))])
        corners, marker = moved(move, self.corners), move @ self.base_T_marker
        return replace(self, corners=corners, base_T_marker=marker, cloud=cloud, begun=self.begun + opening)

    def would_fall(self, opening: float) -> bool:
        """Whether gravity may shut the part from there. A lid needs to be well past upright."""
        step = np.diff(
            [moved(self.motion.at(opening + more), self.corners.mean(axis=0)) for more in (-0.001, 0)], axis=0
        )
        is_lid = isinstance(self.motion, Hinge) and abs(self.motion.direction[2]) < np.cos(_CLEARLY)
        return bool(unit(step[0])[2] > (-1 if is_lid else 1) * np.sin(_CLEARLY))

    def carried(self, base_T_grasp: Floats, displacement: Floats) -> Floats:
        """Where the tool is when the part has moved so."""
        turn = Rotation.from_rotvec((1 - self.lag) * Rotation.from_matrix(displacement[:3, :3]).as_rotvec())
        return transform(moved(displacement, self.anchor) - turn.apply(self.anchor), turn) @ base_T_grasp

    @property
    def grasp_point(self) -> Floats:
        return moved(self.base_T_marker, self.grasp.marker_T_tool()[:3, 3])

    @property
    def radius(self) -> float | None:
        return float(np.linalg.norm(self.motion.spoke(self.anchor))) if isinstance(self.motion, Hinge) else None
