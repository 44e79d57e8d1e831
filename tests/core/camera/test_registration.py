import cv2
import numpy as np
import pytest

from perception_core.camera.lens import Lens
from perception_core.camera.registration import register
from perception_core.geometry import transform
from rgbd_scenes import COLOR, COLOR_SHAPE, COLOR_T_DEPTH, DEPTH, DEPTH_SHAPE, seen


@pytest.mark.parametrize(
    ("lens", "shape"),
    [
        (COLOR, COLOR_SHAPE),
        (Lens.centred(500, (480, 360)), (360, 480)),
        (Lens.centred(35, (40, 30)), (30, 40)),
        (Lens(COLOR.matrix * [[1.3], [1], [1]], (0.01, 0.02, 0, 0), fisheye=True), COLOR_SHAPE),
    ],
)
def test_registered_depth_is_what_the_colour_camera_sees(lens, shape):
    registered = register(seen(DEPTH, DEPTH_SHAPE, COLOR_T_DEPTH), DEPTH, COLOR_T_DEPTH, lens, shape)
    truth, rays = seen(lens, shape), lens.ray_grid(shape)
    # The plate's edge is at 0.25. A depth pixel is 0.024 wide, and the wall's shadow 0.055.
    out = abs(rays[..., :2]).max(axis=-1)
    plate, wall = out < 0.23, (out > 0.33) & (out < 0.6)
    assert min(plate.sum(), wall.sum()) > 100
    np.testing.assert_allclose(registered[plate], 0.4, atol=1e-4)
    # The wall leans by up to 12 mm across half a depth pixel.
    np.testing.assert_allclose(registered[wall], truth[wall], atol=0.012)
    assert not ((registered > 0.41) & (registered < 0.8)).any()
    assert np.isnan(registered[(out > 0.25) & (out < 0.33)]).any()


def test_a_rough_surface_has_no_cracks_for_the_background_to_show_through():
    raw, color_T_depth = np.full((60, 80), 2.0, np.float32), transform((0.05, 0.02, 0))
    raw[10:50, 20:60] = np.random.default_rng(0).uniform(0.5, 0.52, (40, 40))
    registered = register(raw, Lens.centred(80, (80, 60)), color_T_depth, Lens.centred(640, (640, 480)), (480, 640))
    assert (registered[115:415, 235:535] < 0.521).all()


def test_the_same_camera_changes_nothing_and_missing_depth_stays_missing():
    raw = np.random.default_rng(0).uniform(0.3, 3, DEPTH_SHAPE).astype(np.float32)
    raw[::3, ::4] = np.nan
    lens = Lens.centred(60, DEPTH_SHAPE[::-1])
    np.testing.assert_array_equal(register(raw, lens, np.eye(4), lens, DEPTH_SHAPE), raw)


@pytest.mark.parametrize("scale", [1, 3, 4, 9])
@pytest.mark.parametrize("size", [(1, 1), (13, 7)])
def test_a_finer_picture_repeats_each_pixel_up_to_its_last(size, scale):
    raw = np.random.default_rng(0).choice([0.5, 1, 2, np.nan], size[::-1]).astype(np.float32)
    expected = raw.repeat(scale, axis=0).repeat(scale, axis=1)
    fine = Lens.centred(20 * scale, expected.shape[::-1])
    np.testing.assert_array_equal(register(raw, Lens.centred(20, size), np.eye(4), fine, expected.shape), expected)


def test_what_is_beside_or_behind_the_colour_camera_is_not_folded_into_its_picture():
    barrel, raw = Lens(COLOR.matrix, (-0.2, 0, 0, 0, 0)), np.full((60, 80), 1.0, np.float32)
    wide = Lens.centred(15, (80, 60))
    raw[np.hypot(*wide.ray_grid(raw.shape).T[:2]).T > 1.5] = 0.2
    assert np.nanmin(register(raw, wide, np.eye(4), barrel, COLOR_SHAPE)) == 1
    assert np.isnan(register(raw, wide, transform((0, 0, -2)), barrel, COLOR_SHAPE)).all()


@pytest.mark.skipif(not hasattr(cv2, "registerDepth"), reason="OpenCV 5 has it")
def test_it_agrees_with_opencv_where_the_depth_lens_is_a_pinhole():
    lens = Lens.centred(110, COLOR_SHAPE[::-1])
    raw = seen(lens, COLOR_SHAPE, COLOR_T_DEPTH)
    theirs = cv2.registerDepth(
        lens.matrix, COLOR.matrix, np.array(COLOR.distortion), COLOR_T_DEPTH, raw, COLOR_SHAPE[::-1]
    )
    difference = abs(register(raw, lens, COLOR_T_DEPTH, COLOR, COLOR_SHAPE) - theirs)[theirs > 0]
    assert np.mean(difference < 0.005) > 0.98
