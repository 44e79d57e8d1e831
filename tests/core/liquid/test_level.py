import cv2
import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.errors import InputError
from perception_core.liquid.confidence import TRUSTED
from perception_core.liquid.level import LevelEstimator, LevelReading
from perception_core.liquid.overlay import draw_overlay
from perception_sim.appearance import random_clutter
from perception_sim.glass.camera import CupCamera


@pytest.fixture(scope="module")
def frame():
    camera, rng = CupCamera(0), np.random.default_rng(0)
    return lambda fill, flow=0.0: camera.frame(fill, flow, rng)


@pytest.fixture
def estimator():
    return LevelEstimator()


@pytest.mark.parametrize("flow", [0, 1e-5])
def test_the_fill_is_read_from_a_whole_frame(estimator, frame, flow):
    for fill in (0.15, 0.3, 0.5, 0.7, 0.9):
        reading = estimator.measure(frame(fill, flow))
        assert reading.fill == pytest.approx(fill, abs=0.02)
        assert reading.confidence > 0.7


def test_an_empty_cup_reads_zero_and_a_stream_is_no_level(estimator, frame):
    reading = estimator.measure(frame(0))
    assert reading.fill == 0
    assert not reading.full_mask(480, 640).any()
    assert estimator.measure(frame(0, 1e-5)).fill < 0.02


def test_the_mask_lies_in_the_cup_from_the_surface_down(estimator, frame):
    reading = estimator.measure(frame(0.5, 1e-5))
    mask, box = reading.full_mask(480, 640), reading.cup_box
    assert set(np.unique(mask)) == {0, 255}
    x, y, width, height = cv2.boundingRect(mask)
    assert box.x0 - 3 < x
    assert 0.8 * box.width < width < box.width + 3
    assert reading.surface_row - 0.15 * box.height < y < reading.surface_row
    assert box.y1 - 0.15 * box.height < y + height < box.y1


def test_a_tight_crop_and_a_large_frame_read_alike(estimator, frame):
    image = frame(0.6)
    whole = estimator.measure(image)
    crop = estimator.measure(whole.cup_box.crop(image))
    large = estimator.measure(cv2.resize(image, None, fx=3, fy=3))
    assert crop.surface_row + int(whole.cup_box.y0) == pytest.approx(whole.surface_row, abs=1.5)
    assert large.surface_row / 3 == pytest.approx(whole.surface_row, abs=1.5)


def test_a_tracked_cup_keeps_its_box_in_a_mirror_and_a_moved_cup_is_found_again(estimator, frame):
    first, *tracked = (estimator.measure(frame(0.5)) for _ in range(9))
    assert len({reading.window for reading in tracked}) > 4
    np.testing.assert_allclose([reading.cup_box for reading in tracked], [first.cup_box] * 8, atol=4)
    moved = estimator.measure(np.roll(frame(0.5), 170, axis=1))
    assert moved.cup_box.x0 == pytest.approx(first.cup_box.x0 + 170, abs=5)
    assert moved.fill == pytest.approx(0.5, abs=0.02)


def test_a_box_chooses_between_two_cups(estimator, frame):
    both = np.hstack([frame(0.3), frame(0.7)])
    assert estimator.measure(both, Box(100, 50, 540, 470)).fill == pytest.approx(0.3, abs=0.02)
    assert estimator.measure(both, Box(740, 50, 1180, 470)).fill == pytest.approx(0.7, abs=0.02)
    assert estimator.measure(both, Box(0, 0, 150, 300)) == LevelReading()


def test_no_cup_gives_no_level(estimator):
    rng = np.random.default_rng(0)
    pictures = [(255 * random_clutter(rng, (320, 240))).astype(np.uint8) for _ in range(4)]
    pictures += [
        np.full((*shape, 3), value, np.uint8) for shape in ((1, 1), (900, 2), (240, 320)) for value in (0, 255)
    ]
    pictures.append(rng.integers(0, 256, (240, 320, 3), np.uint8))
    assert [estimator.measure(picture) for picture in pictures] == [LevelReading()] * len(pictures)


def test_a_hidden_cup_or_level_gives_no_level(estimator, frame):
    seen = estimator.measure(frame(0.5))
    for reach in (35, 300):
        image = frame(0.5)
        image[max(int(seen.surface_row) - reach, 0) : int(seen.surface_row) + reach, 150:500] = (150, 110, 70)
        assert estimator.measure(image).fill is None
    assert estimator.measure(frame(0.5)).confidence > TRUSTED


@pytest.mark.parametrize("image", [np.zeros((48, 64), np.uint8), np.zeros((48, 64, 3)), np.zeros((0, 0, 3), np.uint8)])
def test_a_picture_that_is_not_rgb_is_refused(estimator, image):
    with pytest.raises(InputError, match="uint8 RGB"):
        estimator.measure(image)


def test_the_overlay_marks_the_surface_on_a_copy(estimator, frame):
    image = frame(0.5)
    reading, before = estimator.measure(image), image.copy()
    changed = (draw_overlay(image, reading) != before).any(2)
    np.testing.assert_array_equal(image, before)
    assert changed[int(reading.surface_row), int(reading.cup_box.x0) + 2 : int(reading.cup_box.x1) - 2].all()
    assert changed[reading.full_mask(480, 640) > 0].mean() > 0.99
    assert not changed[100:, :100].any()


@pytest.mark.parametrize("shape", [(1, 1, 3), (40, 20, 3), (1080, 1920, 3)])
def test_the_overlay_says_when_there_is_no_cup(shape):
    image = np.full(shape, 128, np.uint8)
    overlay = draw_overlay(image, LevelReading())
    assert overlay.shape == shape
    assert (overlay != image).any()
