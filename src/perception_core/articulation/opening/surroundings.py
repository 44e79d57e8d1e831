"""What the arm must avoid: all that the camera sees, and what probably lies where it cannot see."""

import cv2
import numpy as np

from perception_core.arm.collision.cloud import obstacle_points
from perception_core.arm.collision.model import CollisionModel
from perception_core.articulation.opening.target import Target
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, moved, unit

NEAR_GRASP = 0.1
"""The spheres of the hand are too coarse to tell it from the handle and the face. Here, force guards it."""
PART_MARGIN = 0.02
_COLUMNS = 210
_COPLANAR = 0.02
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


def obstacle_models(bare: CollisionModel, target: Target, positions: Floats) -> tuple[CollisionModel, CollisionModel]:
    """One for the way to the grasp, which also keeps out of the space behind things, and one without the part."""
    seen = obstacle_points(bare, target.cloud, positions)
    hidden = seen[::3] + np.multiply.outer(_BEHIND, unit(seen[::3] - target.viewpoint))
    local, _, half = _in_face(target.corners, seen)
    on_part = (np.abs(local) < np.append(half, 0) + PART_MARGIN).all(axis=1)
    on_part |= np.linalg.norm(seen - target.grasp_point, axis=1) < NEAR_GRASP
    clouds = np.vstack([seen, obstacle_points(bare, hidden.reshape(-1, 3), positions)]), seen[~on_part]
    everything, around = (CollisionModel(bare.arm, bare.cell, cloud=cloud) for cloud in clouds)
    return everything, around


def _in_face(corners: Floats, points: Floats) -> tuple[Floats, Floats, Floats]:
    """The points from the face's centre along its sides and normal; those three axes; and half its size."""
    sides = corners[[1, 3]] - corners[0]
    axes = unit([*sides, np.cross(*sides)])
    return (points - corners.mean(axis=0)) @ axes.T, axes, np.linalg.norm(sides, axis=1) / 2
