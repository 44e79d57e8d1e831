from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby

import numpy as np
import pytest

from perception_core.cloth.classifier import ClothClassifier
from perception_core.errors import InputError
from perception_sim.cloth.camera import ClothCamera


@pytest.fixture(scope="module")
def camera():
    with closing(ClothCamera(seed=0)) as camera:
        yield camera


def test_the_shipped_model_follows_the_scenario(camera):
    frames, truth = zip(*map(camera.frame, np.arange(0, camera.duration, 0.3)), strict=True)
    assert [state for state, _ in groupby(truth)] == ["S9", "S4", "S1", "S4", "S5"]
    classifier = ClothClassifier()
    right = [classifier.classify(rgb).state == state for rgb, state in zip(frames, truth, strict=True)]
    assert np.mean(right) > 0.65  # always answering S4 scores about a half


def test_frames_loop_and_can_be_drawn_on_another_thread(camera):
    rgb, _ = camera.frame(2.01)
    assert (rgb.shape, rgb.dtype) == ((480, 640, 3), np.uint8)
    with ThreadPoolExecutor(1) as worker:
        np.testing.assert_array_equal(worker.submit(camera.frame, 2.01 + camera.duration).result()[0], rgb)


def test_a_second_camera_has_its_own_scene_and_leaves_the_first_alone(camera):
    before, _ = camera.frame(0)
    with closing(ClothCamera(seed=1, scenario="edge_grasp")) as other:
        assert np.abs(other.frame(0)[0].astype(int) - before).mean() > 10
    np.testing.assert_array_equal(camera.frame(0)[0], before)


@pytest.mark.parametrize("arguments", [{"seed": -1}, {"seed": 0, "size": (0, 480)}])
def test_impossible_settings_are_refused(arguments):
    with pytest.raises(InputError, match="seed of 0 or more and sides"):
        ClothCamera(**arguments)
