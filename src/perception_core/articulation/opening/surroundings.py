"""What the arm must avoid: all that the camera sees, and what probably lies where it cannot see."""

from itertools import product

import cv2
import numpy as np

from perception_core.arm.cell import Cell
from perception_core.arm.collision.cloud import obstacle_points
from perception_core.arm.collision.model import CollisionModel
from perception_core.articulation.opening.target import Target
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, moved, unit
from perception_core.outcome import Code, SkillError

NEAR_GRASP = 0.1
"""The spheres of the hand are too coarse to tell it from the handle and the face. Here, force guards it."""
_PART_MARGIN = 0.02
_COLUMNS = 210
_COPLANAR = 0.02
_FEWEST_POINTS = 5
_CAMERA_BODY = 0.055 * unit([step for step in product((-1, 0, 1), repeat=3) if any(step)])
_BEYOND, _BEHIND = np.arange(0.02, 0.61, 0.02), np.arange(0.05, 0.31, 0.05)


def cloud_around(frame: RgbdFrame, base_T_camera: Floats, corners: Floats) -> Floats:
    """In the base frame, as `corners` are. A cabinet's front that runs out of the picture is taken to go on."""
    points = moved(base_T_camera, frame.points(max(1, frame.depth.shape[1] // _COLUMNS)))
    local, axes, half = _in_face(corners, points)
    coplanar = np.abs(local[..., 2]) < _COPLANAR
    _, regions = cv2.connectedComponents(cv2.dilate(coplanar.astype(np.uint8), np.ones((5, 5))))
    leaving = coplanar & np.isin(regions, regions[coplanar & (np.abs(local[..., :2]) < half).all(axis=2)])
    beyond = []
    for border, inside in ((0, 4), (-1, -5)):
        for edge, inner in ((np.s_[border], np.s_[inside]), (np.s_[:, border], np.s_[:, inside])):
            if (known := leaving[edge] & leaving[inner]).any():
                outward = np.median((local[edge] - local[inner])[known, :2], axis=0)
                along = int(np.abs(outward).argmax())
                steps = np.outer(_BEYOND, np.sign(outward[along]) * axes[along])
                beyond.append((points[edge][leaving[edge], None] + steps).reshape(-1, 3))
    return np.vstack([points.reshape(-1, 3), *beyond])


def obstacle_models(
    bare: CollisionModel, seen: Floats, target: Target, positions: Floats
) -> tuple[CollisionModel, CollisionModel]:
    """One for the way to the grasp, which also keeps out of the space behind things, and one without the part."""
    local, _, half = _in_face(target.corners, seen)
    on_part = (np.abs(local) < np.append(half, 0) + _PART_MARGIN).all(axis=1)
    on_part |= np.linalg.norm(seen - target.grasp_point, axis=1) < NEAR_GRASP
    fronts = (seen[~on_part] if target.begun else seen)[::3]
    hidden = fronts + np.multiply.outer(_BEHIND, unit(fronts - target.viewpoint))
    clouds = np.vstack([seen, obstacle_points(bare, hidden.reshape(-1, 3), positions)]), seen[~on_part]
    # The camera cannot see itself. One that is this near the arm rides on it.
    camera = target.viewpoint + _CAMERA_BODY[: 0 if bare.is_on_arm([target.viewpoint], positions, 0.08)[0] else None]
    everything, around = (CollisionModel(bare.arm, bare.cell, cloud=np.vstack([cloud, camera])) for cloud in clouds)
    return everything, around


def require_free_swing(cell: Cell, seen: Floats, target: Target, opening: float) -> None:
    """The gate knows only the arm, so the part itself is kept off the cell's shapes and the points `seen` here."""
    moves, face = [target.motion.at(value) for value in np.linspace(0, opening, 40)], target.face_points
    swept = np.array([moved(move, face) for move in moves])
    for name, zone in {**cell.keep_out, **cell.obstacles}.items():
        # An obstacle that the closed face is in already is its own cabinet.
        if zone.contains(swept).any() and (name in cell.keep_out or not zone.contains(face, _PART_MARGIN).any()):
            raise SkillError(Code.NO_PATH, f"the part would move into {name!r} as it opens")
    local, _, half = _in_face(target.corners, seen)
    others = seen[(local[:, 2] > _PART_MARGIN) & (np.linalg.norm(seen - target.grasp_point, axis=1) > NEAR_GRASP)]
    for move in moves:
        inside = np.abs(_in_face(moved(move, target.corners), others)[0]) < np.append(half, _PART_MARGIN / 2)
        if inside.all(axis=1).sum() >= _FEWEST_POINTS:
            raise SkillError(Code.NO_PATH, "the part would hit something as it opens; clear the space beside it")


def standing_out(cloud: Floats, corners: Floats, within: float) -> float:
    """How far a front stands out from the nearest parallel surface around it, up to `within`; 0 if none is seen."""
    local, _, half = _in_face(corners, cloud)
    beyond, gaps = np.abs(local[:, :2]) - half, []
    for axis, side in product((0, 1), (-1, 1)):
        beside = (np.abs(beyond[:, axis] - 0.06) < 0.05) & (beyond[:, 1 - axis] < 0) & (side * local[:, axis] > 0)
        depths = -local[beside & (np.abs(local[:, 2]) < within), 2]
        if len(depths) >= 4 * _FEWEST_POINTS and np.median(np.abs(depths - np.median(depths))) < _PART_MARGIN / 4:
            gaps.append(float(np.median(depths)))
    return min(gaps, default=0.0)


def _in_face(corners: Floats, points: Floats) -> tuple[Floats, Floats, Floats]:
    """The points from the face's centre along its sides and normal; those three axes; and half its size."""
    sides = corners[[1, 3]] - corners[0]
    axes = unit([*sides, np.cross(*sides)])
    return (points - corners.mean(axis=0)) @ axes.T, axes, np.linalg.norm(sides, axis=1) / 2
