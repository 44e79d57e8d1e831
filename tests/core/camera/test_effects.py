import numpy as np

from perception_core.camera.effects import camera_effects


def test_camera_effects_change_the_look_but_move_nothing():
    image, rng = np.full((21, 21, 3), 25, np.uint8), np.random.default_rng(0)
    image[10, 10] = 255
    varied = np.stack([camera_effects(image, rng) for _ in range(32)])
    assert varied.dtype == np.uint8
    assert varied.mean((1, 2, 3)).std() > 2
    assert varied.mean((0, 3)).argmax() == 10 * 21 + 10
