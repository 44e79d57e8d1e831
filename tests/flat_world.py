"""RGB-D frames of flat printed boards, light enough to make by the hundred."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.markers.printing import sticker
from perception_core.camera.lens import Lens
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import inverse, transform

SIZE = (480, 360)
LENS = Lens.centred(920.0, SIZE)
PITCH = 0.0005
"""Metres a pixel of a print."""


class Board(NamedTuple):
    picture: np.ndarray
    camera_T_board: np.ndarray
    """At its centre, with y up the picture and z out of it."""


def facing(x=0.0, y=0.0, z=0.7, tilt=0.0, roll=0.0):
    """A pose that looks at the camera, then turned in degrees about its own y and z."""
    return transform((x, y, z), Rotation.from_euler("XYZ", (180, tilt, roll), degrees=True))


def hinged(camera_T_board, hinge_x, degrees):
    """The board swung towards the camera about a line along its y."""
    hinge, turn = transform((hinge_x, 0, 0)), Rotation.from_euler("y", np.sign(hinge_x) * degrees, degrees=True)
    return camera_T_board @ hinge @ transform(rotation=turn) @ inverse(hinge)


def mottled(width, height, contrast=25.0, seed=0):
    shape = (round(height / PITCH), round(width / PITCH))
    coarse = np.random.default_rng(seed).standard_normal((shape[0] // 10, shape[1] // 10), np.float32)
    return np.clip(140 + contrast * cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), 0, 255)


def marked(picture, kind, number=0, grasp=None):
    """With a sticker at the centre."""
    cells, side = sticker(kind, number, grasp)
    pixels, picture = round(side / PITCH), picture.copy()
    top, left = (np.array(picture.shape) - pixels) // 2
    picture[top : top + pixels, left : left + pixels] = 20 + 0.8 * np.kron(cells, np.ones((pixels // len(cells),) * 2))
    return picture


def photograph(boards, time=0.0, softness=0.6):
    """Before a plain wall at 1.5 m. A board's back is blank."""
    rng = np.random.default_rng(round(1000 * time))
    gray, depth = np.full(SIZE[::-1], 90, np.float32), np.full(SIZE[::-1], 1.5, np.float32)
    xs, ys = (np.arange(side, dtype=np.float32) for side in SIZE)
    for picture, pose in boards:
        height, width = picture.shape
        to_metres = PITCH * np.array([(1, 0, (1 - width) / 2), (0, -1, (height - 1) / 2), (0, 0, 1 / PITCH)])
        to_pixels = LENS.matrix @ pose[:3, [0, 1, 3]] @ to_metres
        front = pose[:3, 2] @ pose[:3, 3] < 0
        doubled = np.array([(2, 0, 0.5), (0, 2, 0.5), (0, 0, 1)]) @ to_pixels
        fine = cv2.warpPerspective(picture, doubled, (2 * SIZE[0], 2 * SIZE[1]), borderMode=cv2.BORDER_REPLICATE)
        covered = cv2.warpPerspective(np.ones(picture.shape, np.uint8), to_pixels, SIZE, flags=cv2.INTER_NEAREST) > 0
        a, b, c = np.linalg.inv(to_pixels)[2].tolist()
        distance = 1 / np.maximum(a * xs + b * ys[:, None] + c, 1e-3)
        nearest = covered & (distance < depth)
        np.copyto(gray, cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA) if front else 200, where=nearest)
        np.copyto(depth, distance, where=nearest)
    gray = cv2.GaussianBlur(gray, (0, 0), softness) + 1.5 * rng.standard_normal(gray.shape, np.float32)
    ripple = cv2.resize(rng.standard_normal((SIZE[1] // 8, SIZE[0] // 8), np.float32), SIZE)
    rgb = cv2.cvtColor(np.clip(gray, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    return RgbdFrame(time, rgb, depth + 0.003 * depth**2 * ripple, LENS)
