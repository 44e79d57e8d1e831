"""Find the lip's pose in the hand from a few poses in which it touches one fixed point."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.driver_profile import GripperProfile
from perception_core.config import Pose
from perception_core.errors import InputError
from perception_core.geometry import Floats

TOUCHES = (
    "upright",
    "tilted by 30 degrees or more, as if pouring",
    "upright, and turned by 30 degrees or more about the vertical",
    "tilted as if pouring from there",
)
_LEAST_ANGLE = np.radians(20)
_UPRIGHT_TOLERANCE, _HEADING_TOLERANCE = np.radians(4), np.radians(15)
_LARGEST_MISS = 0.004
_FINGER_PLAY = 0.001


def teach_lip(base_T_flanges: Sequence[Floats]) -> tuple[Pose, float]:
    """From one pose for each of `TOUCHES`. Also returns by how many metres the worst touch missed the point."""
    poses = np.array(base_T_flanges)
    rotations, origins = poses[:, :3, :3], poses[:, :3, 3]
    ups = rotations[:, 2]
    if (angle := _between(ups[0], ups[2])) > _UPRIGHT_TOLERANCE:
        raise InputError(f"the two upright poses differ in lean by {np.degrees(angle):.0f} degrees; teach them again")
    up = _unit(ups[0] + ups[2])
    turn = Rotation.from_matrix(rotations[2] @ rotations[0].T).magnitude()
    if min(turn, _between(up, ups[1]), _between(up, ups[3])) < _LEAST_ANGLE:
        raise InputError("the poses are too much alike; tilt and turn the source by 30 degrees or more")
    # In a tilted source, the water runs towards the lip.
    downhill = [_unit((tilted @ up) * up - tilted) for tilted in ups[1::2]]
    if (angle := _between(*downhill)) > _HEADING_TOLERANCE:
        raise InputError(f"the two tilts are {np.degrees(angle):.0f} degrees apart; tilt straight towards the lip")
    out = _unit(np.sum(downhill, axis=0))
    system = np.concatenate([rotations, np.broadcast_to(-np.eye(3), rotations.shape)], axis=2).reshape(-1, 6)
    lip, point = np.linalg.lstsq(system, -origins.ravel(), rcond=None)[0].reshape(2, 3)
    if (miss := float(np.linalg.norm(rotations @ lip + origins - point, axis=1).max())) > _LARGEST_MISS:
        raise InputError(
            f"one touch is {1000 * miss:.0f} mm from the others; keep the lip on the point, and teach again"
        )
    orientation = Rotation.from_matrix(np.column_stack([out, np.cross(up, out), up])).as_quat()
    return Pose(position=lip.round(4).tolist(), orientation=orientation.round(5).tolist()), miss


def require_held(gripper: GripperProfile, widths: Sequence[float]) -> None:
    """`widths` are the fingers' at the touches so far."""
    if not gripper.widths[0] + _FINGER_PLAY < widths[-1] < gripper.widths[-1] - _FINGER_PLAY:
        raise InputError("the fingers are fully open or shut; grip the source first, or give --fastened")
    if max(widths) - min(widths) > 2 * _FINGER_PLAY:
        raise InputError("the source has shifted in the fingers; grip it firmly, and teach again")


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)


def _between(first: Floats, second: Floats) -> float:
    return float(np.arccos(np.clip(first @ second, -1, 1)))
