import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.liquid.finder import network_input
from perception_core.liquid.geometry import bend_from_focal, fill_from_rows, fit_bend
from perception_sim.glass.vessel import Vessel
from perception_sim.glass.view import View, cup_box, front_rows


@pytest.mark.parametrize("foot", [0.035, 0.025])
@pytest.mark.parametrize("turn", [0, -0.2])
def test_the_focal_length_gives_the_bend_whether_the_camera_is_tilted_or_the_glass_tapered(turn, foot):
    radii = np.linspace(foot, 0.035, 9)
    glass = Vessel("beaker", np.linspace(0, 0.12, 9), radii, 0.001, 0.005, 1e-4, 1e-4, 0, np.ones(96))
    view = View.towards(np.array([0, 0, 0.06]), 0.3, 0.4, (turn, 0, 0), 600.0, (640, 480))
    rows = front_rows(view, glass, np.linspace(0, 1, 21))
    bottom, rim = np.ptp(view.project(glass.rings(radii[[0, -1]], [0, 0.12]))[..., 0], axis=1)
    bend = bend_from_focal(cup_box(view, glass), rows[-1], rows[0], bottom / rim, 600.0, 240)
    assert bend == pytest.approx(fit_bend(rows), abs=0.002)


def test_the_bend_undoes_the_perspective_of_a_camera_looking_down():
    fills = np.linspace(0, 1, 21)
    height, pitch = 0.12 * (fills - 0.5), np.radians(30)
    rows = -600 * height * np.cos(pitch) / (0.3 - height * np.sin(pitch))
    bend = fit_bend(rows)
    assert abs(fill_from_rows(rows[-1], rows[10], rows[0], 0) - 0.5) > 0.04
    np.testing.assert_allclose([fill_from_rows(rows[-1], row, rows[0], bend) for row in rows], fills, atol=0.005)


@pytest.mark.parametrize(("surface", "fill"), [(5, 1), (10, 1), (110, 0), (120, 0)])
def test_the_fill_ends_at_the_rim_and_the_bottom(surface, fill):
    assert fill_from_rows(10, surface, 110, 0.05) == fill


def test_a_window_that_overhangs_the_picture_is_padded_with_black():
    rgb = np.random.default_rng(0).integers(1, 256, (6, 5, 3), np.uint8)
    cut = network_input(rgb, Box(-2, -1, 7, 4), (9, 5))
    np.testing.assert_allclose(cut[0].transpose(1, 2, 0) * 255, np.pad(rgb[:4], ((1, 0), (2, 2), (0, 0))), atol=1e-3)
