from itertools import groupby

import numpy as np
import pytest

from perception_core.cloth.states import STATES
from perception_core.errors import InputError
from perception_sim.cloth.physics import Fabric
from perception_sim.cloth.scripts import SCRIPTS, perform

FABRIC = Fabric(0.45, 0.45, resolution=13)
PAPER_SEQUENCES = {
    "fold_sideways": [1, 2, 5],
    "fold_diagonally": [1, 2, 6],
    "drop": [1, 2, 3, 7],
    "lift_one_hand": [1, 2, 3, 8],
    "fold_two_hands": [1, 4, 5],
    "lift_two_hands": [1, 4, 9],
    "edge_grasp": [1, 10],
    "P1": [9, 4, 5],
    "P2": [9, 4, 1, 4, 5],
    "P3": [9, 4, 1, 10, 4, 5],
    "P4": [9, 4, 1, 2, 6],
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_script_passes_through_the_papers_states(script):
    motion = perform(script, np.random.default_rng(7), FABRIC, sloppiness=0.3)
    assert [state + 1 for state, _ in groupby(motion.states[motion.clear])] == PAPER_SEQUENCES[script]
    assert motion.vertices[..., 2].min() > -0.01
    lengths = np.linalg.norm(np.diff(motion.vertices, axis=2), axis=-1).sum(axis=2)
    assert lengths.max() < 1.1 * FABRIC.width


def test_a_fold_stacks_its_layers():
    motion = perform("fold_two_hands", np.random.default_rng(7), FABRIC, sloppiness=0)
    assert STATES[motion.states[-1]] == "S5"
    upper, lower = motion.vertices[-1, 1:4, :, 2], motion.vertices[-1, -4:-1, :, 2]
    assert upper.mean() - lower.mean() > FABRIC.thickness / 2


def test_an_unknown_scenario_lists_the_known():
    with pytest.raises(InputError, match=r"fold_sideways.*P4"):
        perform("P5", np.random.default_rng(0))
