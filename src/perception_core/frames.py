"""Poses between named frames that do not move."""

import numpy as np

from perception_core.errors import InputError
from perception_core.geometry import Floats, inverse


class StaticFrames:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Floats]] = {}

    def add(self, parent: str, child: str, parent_T_child: Floats) -> None:
        self._parents[child.lstrip("/")] = parent.lstrip("/"), parent_T_child

    def pose(self, base: str, frame: str) -> Floats:
        """base_T_frame. Raises InputError if no chain joins them."""
        (base_root, root_T_base), (root, root_T_frame) = self._rooted(base), self._rooted(frame)
        if root != base_root:
            raise InputError(f"no static transform joins {base!r} to {root!r}")
        return inverse(root_T_base) @ root_T_frame

    def _rooted(self, frame: str) -> tuple[str, Floats]:
        frame, pose = frame.lstrip("/"), np.eye(4)
        for _ in range(len(self._parents) + 1):
            if frame not in self._parents:
                return frame, pose
            frame, step = self._parents[frame]
            pose = step @ pose
        raise InputError(f"the static transforms around {frame!r} form a loop")
