import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.cloth.framing import centre_window, close_window, find_cloth, look, wide_window
from perception_core.cloth.parts import Part

SIZE = (256, 192)


@pytest.mark.parametrize(
    ("shape", "filled"), [((720, 1280), (144, 256)), ((100, 100), (192, 192)), ((480, 240), (192, 96))]
)
def test_the_wide_look_keeps_the_aspect_and_centres(shape, filled):
    image = np.full((*shape, 3), 200, np.uint8)
    seen = look(image, wide_window(image, SIZE), SIZE)
    rows, columns = np.nonzero(seen[..., 0])
    assert seen.shape == (192, 256, 3)
    assert (np.ptp(rows) + 1, np.ptp(columns) + 1) == filled
    assert (columns.mean(), rows.mean()) == (127.5, 95.5)


@pytest.mark.parametrize("cloth", [Box(0, 0, 300, 100), Box(500, 300, 800, 400), Box(980, 620, 1280, 720)])
def test_a_close_look_shows_a_cloth_alike_wherever_it_lies(cloth):
    image = np.full((720, 1280), 50, np.uint8)
    cloth.crop(image)[:] = 250
    rows, columns = np.nonzero(look(image, close_window(cloth, wide_window(image, SIZE), SIZE), SIZE) > 150)
    assert (columns.mean(), rows.mean()) == pytest.approx((127.5, 95.5), abs=1)
    assert (np.ptp(columns), np.ptp(rows)) == pytest.approx((174, 58), abs=2)


def test_a_centre_crop_fills_the_input():
    assert centre_window(np.zeros((720, 1280)), (224, 224)) == pytest.approx((280, 0, 1000, 720))


def test_the_largest_cloth_is_found_whole_under_an_arm():
    parts = np.zeros((len(Part), 16, 20), np.float32)
    window = Box(0, -20, 200, 140)
    assert find_cloth(parts, window) is None
    parts[Part.CLOTH_LYING, 8:12, 4:13] = parts[Part.CLOTH_LYING, 1:3, 17:19] = 1
    parts[Part.CLOTH_LYING, :, 8] = 0
    assert find_cloth(parts, window) == pytest.approx((40, 60, 130, 100), abs=3)
