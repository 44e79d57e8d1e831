"""Where the source must be before a pour."""

import numpy as np

from perception_core.geometry import Floats, lean
from perception_core.liquid.pouring.source import Source
from perception_core.outcome import Code, SkillError

# The stream curves forwards as it falls, so the lip stays behind the cup's centre.
_SET_BACK = 0.015
_CLEARANCE = 0.03
_SIDEWAYS_TOLERANCE = 0.01
_HEIGHT_TOLERANCE = 0.015
_LEAN_TOLERANCE = np.radians(3)


def lip_position(source: Source, rim_centre: Floats, heading: Floats) -> Floats:
    """`heading` is the level unit vector along which the water leaves."""
    return rim_centre - _SET_BACK * heading + (0, 0, source.depth + _CLEARANCE)


def require_placed(source: Source, base_T_lip: Floats, rim_centre: Floats) -> None:
    if (angle := lean(base_T_lip)) > _LEAN_TOLERANCE:
        raise SkillError(Code.BAD_START_POSE, f"the source leans by {np.degrees(angle):.0f} degrees; set it upright")
    shift = lip_position(source, rim_centre, base_T_lip[:3, 0]) - base_T_lip[:3, 3]
    if np.hypot(*shift[:2]) > _SIDEWAYS_TOLERANCE or abs(shift[2]) > _HEIGHT_TOLERANCE:
        move = ", ".join(f"{axis} {1000 * metres:+.0f}" for axis, metres in zip("xyz", shift, strict=True))
        raise SkillError(Code.BAD_START_POSE, f"the lip is not over the cup; move it by {move} mm in the base frame")
