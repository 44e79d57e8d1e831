import numpy as np
import pytest

from perception_core.camera.lens import Lens
from perception_core.errors import FrameError
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.place import find_support, locate_cup
from perception_sim.glass.camera import CupCamera


@pytest.fixture(scope="module")
def camera():
    return CupCamera(0)


@pytest.fixture(scope="module")
def reading(camera):
    return LevelEstimator().measure(camera.frame(0.3, 0, np.random.default_rng(0)))


def located(camera, reading, depth):
    lens = Lens.centred(camera.stage.view.focal, camera.size)
    return locate_cup(reading, lens, find_support(depth, lens, reading.cup_box))


def test_the_cup_is_placed_within_a_few_millimetres(camera, reading):
    place = located(camera, reading, camera.depth(np.random.default_rng(0)))
    np.testing.assert_allclose(camera.placed(np.zeros(3)) @ [*place.rim_centre, 1], (0, 0, 0, 1), atol=0.008)
    assert place.height == pytest.approx(camera.rim_height, abs=0.004)
    assert place.rim_radius == pytest.approx(camera.stage.glass.radii[-1], abs=0.003)


@pytest.mark.parametrize("through_glass", [0, np.nan, 0.2, 1.5])
def test_depth_through_the_glass_changes_nothing(camera, reading, through_glass):
    depth = camera.depth(np.random.default_rng(0))
    before = located(camera, reading, depth)
    camera.stage.box.crop(depth)[:] = through_glass
    np.testing.assert_array_equal(located(camera, reading, depth).rim_centre, before.rim_centre)


def test_something_beside_the_cup_is_not_taken_for_the_table(camera, reading):
    depth = camera.depth(np.random.default_rng(0))
    before = located(camera, reading, depth)
    depth[:, : int(reading.cup_box.x0) - 30] = 0.25
    np.testing.assert_allclose(located(camera, reading, depth).rim_centre, before.rim_centre, atol=0.002)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda depth: depth * np.nan, "too little depth"),
        (lambda depth: np.full_like(depth, 0.4), "no table"),
        (lambda depth: depth + np.random.default_rng(0).normal(0, 0.06, depth.shape), "not flat"),
        (lambda depth: depth * 10, "check the depth|not flat"),
    ],
)
def test_without_a_table_there_is_no_position(camera, reading, spoil, cause):
    with pytest.raises(FrameError, match=cause):
        located(camera, reading, spoil(camera.depth(np.random.default_rng(0))))
