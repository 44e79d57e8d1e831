from dataclasses import replace

import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.cloth.classifier import Activations, ClothReading
from perception_core.cloth.overlay import draw_overlay


def reading(index):
    return ClothReading(f"S{index + 1}", 1.0, np.eye(10, dtype=np.float32)[index])


@pytest.mark.parametrize("shape", [(40, 60), (111, 126), (720, 1280), (640, 360)])
def test_the_state_is_written_on_a_copy(shape):
    frame = np.full((*shape, 3), 90, np.uint8)
    frame.flags.writeable = False
    overlay = draw_overlay(frame, reading(0))
    assert overlay.shape == frame.shape
    assert overlay.max() > 200
    assert (overlay[shape[0] // 2] == 90).all()
    assert not np.array_equal(overlay, draw_overlay(frame, reading(4)))


def test_the_tall_bar_stands_over_its_state():
    frame = np.zeros((480, 640, 3), np.uint8)
    columns = [np.flatnonzero(draw_overlay(frame, reading(index))[440, :, 1]).mean() for index in range(10)]
    assert (np.diff(columns) > 0).all()


def test_the_region_is_outlined_on_a_mirrored_view():
    overlay = draw_overlay(np.zeros((480, 640, 3), np.uint8)[:, ::-1], reading(0), Box(100, 100, 300, 300))
    assert overlay[200, 100].any()
    assert not overlay[200, 200].any()


@pytest.mark.parametrize("window", [Box(200, 120, 450, 320), Box(-100, 120, 650, 720)])
def test_the_tint_lies_where_the_state_has_its_evidence(window):
    maps = np.zeros((11, 4, 5), np.float32)
    maps[0, 1, 3] = maps[4, 2, 1] = 5
    frame = np.zeros((480, 640, 3), np.uint8)
    tint = draw_overlay(frame, replace(reading(0), activations=Activations(maps, window))) - draw_overlay(
        frame, reading(0)
    )
    rows, columns = np.nonzero(tint[..., 0] > 100)
    expected = window.x0 + 0.7 * window.width, window.y0 + 0.375 * window.height
    assert (columns.mean(), rows.mean()) == pytest.approx(expected, abs=5)
