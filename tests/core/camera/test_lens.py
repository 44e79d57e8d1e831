from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from perception_core.camera.lens import Lens
from perception_core.errors import FrameError

MATRIX = np.array([[612.0, 0, 639], [0, 612, 365], [0, 0, 1]])
KINECT = [0.330, -2.489, 0, 0, 1.454, 0.209, -2.303, 1.375]


def info(model="plumb_bob", d=(), k=MATRIX, width=1280):
    return SimpleNamespace(k=k.ravel(), d=d, distortion_model=model, width=width, height=720)


@pytest.mark.parametrize(
    ("model", "d", "library"),
    [
        ("rational_polynomial", KINECT, cv2),
        ("plumb_bob", [0.1, -0.2, 0.001, 0.002, 0.05], cv2),
        ("equidistant", [0.01, 0.02, 0, 0], cv2.fisheye),
    ],
)
def test_a_ray_is_the_inverse_of_opencvs_projection(model, d, library):
    pixel = library.projectPoints(np.array([[[0.5, 0.3, 1.0]]]), np.zeros(3), np.zeros(3), MATRIX, np.array(d))[0]
    np.testing.assert_allclose(Lens.of_info(info(model, d), (720, 1280)).rays(pixel + 0.5), [[0.5, 0.3, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("message", "cause"),
    [(info(k=0 * MATRIX), "not calibrated"), (info(width=640), "640x720"), (info(d=KINECT), "8 coefficients")],
)
def test_a_camera_info_that_cannot_be_the_pictures_is_refused(message, cause):
    with pytest.raises(FrameError, match=cause):
        Lens.of_info(message, (720, 1280))
