import numpy as np
import pytest

from perception_core.cloth.states import STATES
from perception_sim.cloth.labels import label_frames, resting_state
from perception_sim.cloth.physics import Fabric

FLAT = Fabric(0.5, 0.5).flat_vertices()


def folded(normal):
    """Mirror the half of the cloth on one side of a line through its centre."""
    normal = np.array([*normal, 0]) / np.linalg.norm(normal)
    beyond = np.maximum(FLAT @ normal, 0)[..., None]
    return FLAT - 2 * beyond * normal + (beyond > 1e-9) * np.array([0, 0, 0.004])


@pytest.mark.parametrize(
    ("cloth", "state"),
    [
        (FLAT, "S1"),
        (FLAT[::-1], "S1"),
        (folded((1, 0)), "S5"),
        (folded((0, -1)), "S5"),
        (folded((1, 1)), "S6"),
        (folded((1, -1)), "S6"),
        (FLAT * 0.4 + np.random.default_rng(0).uniform(0, 0.05, FLAT.shape), "S7"),
    ],
)
def test_a_resting_cloth_is_named_by_its_shape_however_it_is_turned(cloth, state):
    turn = np.array([[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]])
    assert resting_state(cloth) == resting_state(cloth @ turn) == (state, True)


@pytest.mark.parametrize(
    ("grasps", "lift", "state"),
    [((0, -1), 0, "S2"), ((0, 16), 0, "S4"), ((0, 8), 0, "S10"), ((-1, 16), 0.1, "S8"), ((0, 16), 0.007, "S9")],
)
def test_a_held_cloth_is_named_by_grasp_and_contact(grasps, lift, state):
    states, _ = label_frames(FLAT[None] + np.array([0, 0, lift]), np.array([grasps]))
    assert STATES[states[0]] == state


def test_a_fold_with_a_strip_tucked_under_is_a_fold_but_no_clear_one():
    cloth = folded((0, -1))
    cloth[15:, :, 1] = cloth[[13, 14], :, 1]
    assert resting_state(cloth) == ("S5", False)


def test_frames_next_to_a_change_are_not_clear():
    _, clear = label_frames(np.stack([FLAT] * 8), np.array([[-1, -1]] * 4 + [[0, 16]] * 4))
    assert clear.tolist() == [True, True, False, False, False, False, True, True]
