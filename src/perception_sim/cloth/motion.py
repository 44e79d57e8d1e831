"""A recorded cloth manipulation: what the physics hands to the renderer."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

FRAME_RATE = 30


@dataclass(frozen=True)
class Motion:
    """Frames of one cloth over a table whose top is z = 0; metres."""

    vertices: np.ndarray  # (frames, rows, columns, 3); columns run along x and rows along y when flat
    hands: np.ndarray  # (frames, 2, 3), the fingertips of the hand at -x, then of the one at +x
    holding: np.ndarray  # (frames, 2) bool
    states: np.ndarray  # (frames,) indices into STATES
    clear: np.ndarray  # (frames,) bool; false between two states, where either label could be defended

    def __len__(self) -> int:
        return len(self.states)

    def select(self, frames: np.ndarray | slice) -> Motion:
        """The given frames only."""
        return Motion(*(getattr(self, field.name)[frames] for field in fields(self)))
