import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml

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


@pytest.mark.parametrize(
    ("model", "d", "library"),
    [
        ("rational_polynomial", [*KINECT[:2], 0.002, -0.001, *KINECT[4:]], cv2),
        ("plumb_bob", [0.1, -0.2, 0.001, 0.002, 0.05], cv2),
        ("plumb_bob", [-0.1, 0.05, 0.001, 0.002], cv2),
        ("plumb_bob", [0.0] * 5, cv2),
        ("equidistant", [0.01, 0.02, -0.003, 0.001], cv2.fisheye),
    ],
)
def test_projection_is_opencvs(model, d, library):
    lens, points = Lens.of_info(info(model, d), (720, 1280)), np.random.default_rng(0).random((9000, 3))
    points += (-0.5, -0.5, 1)
    points[0] = (0, 0, 1)
    pixels = library.projectPoints(points[:, None], np.zeros(3), np.zeros(3), MATRIX, np.array(d))[0][:, 0]
    np.testing.assert_allclose(lens.project(points), pixels + 0.5, atol=1e-8)
    np.testing.assert_allclose(lens.rays(pixels + 0.5), points / points[:, 2:], atol=1e-6)
    assert (lens.project([]).shape, lens.rays([]).shape, lens.model) == ((0, 2), (0, 3), model)


def test_equal_lenses_share_one_read_only_grid():
    first, second = (Lens.of_info(info("rational_polynomial", KINECT), (720, 1280)) for _ in range(2))
    grid = first.ray_grid((720, 1280), 40)
    assert grid is second.ray_grid((720, 1280, 3), 40)
    assert not grid.flags.writeable
    np.testing.assert_allclose(first.project(grid[1, 2]), [[80.5, 40.5]], atol=1e-3)


def test_an_unknown_distortion_still_gives_the_focal_length():
    odd = info("ftheta", [0.9])
    assert Lens.pinhole_of_info(odd, (720, 1280)).focal == 612
    with pytest.raises(FrameError, match=r"'ftheta'.*use plumb_bob"):
        Lens.of_info(odd, (720, 1280))


def test_a_real_wide_depth_lens_has_rays_as_far_as_it_is_calibrated(shared_data):
    calibration = json.loads((shared_data / "recordings/azure_kinect/calibration.json").read_text())
    camera = calibration["CalibrationInformation"]["Cameras"][0]
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = camera["Intrinsics"]["ModelParameters"]
    matrix, d = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1 / 1024]]) * 1024, (k1, k2, p1, p2, k3, k4, k5, k6)
    angles = np.linspace(0, 6, 50)
    edge = (
        np.column_stack([np.cos(angles), np.sin(angles), np.full(50, 1 / camera["MetricRadius"])])
        * camera["MetricRadius"]
    )
    pixels = cv2.projectPoints(edge, np.zeros(3), np.zeros(3), matrix, np.array(d))[0] + 0.5
    np.testing.assert_allclose(Lens(matrix, d).rays(pixels), edge, atol=1e-6)
    assert np.isnan(Lens(matrix, d).rays([(0, 0)])).all()


def test_a_fisheye_calibration_that_says_plumb_bob_is_refused_until_it_is_renamed(shared_data):
    stated = yaml.safe_load((shared_data / "recordings/calibration/fisheye_ost.yaml").read_text())
    k, d = stated["camera_matrix"]["data"], stated["distortion_coefficients"]["data"]
    message = SimpleNamespace(k=k, d=d, distortion_model=stated["distortion_model"], width=800, height=503)
    with pytest.raises(FrameError, match="a fisheye is equidistant"):
        Lens.of_info(message, (503, 800))
    message.distortion_model = "equidistant"
    assert np.isfinite(Lens.of_info(message, (503, 800)).rays([(100, 250), (400, 0)])).all()
