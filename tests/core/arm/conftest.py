import numpy as np
import pytest

from perception_core.arm.cell import load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.profile import load_arm


@pytest.fixture(params=["fr3", "panda", "gen3"])
def arm(request):
    return load_arm(request.param)


@pytest.fixture
def home(arm):
    return np.array(arm.profile.home)


@pytest.fixture
def model(arm):
    return CollisionModel(arm, load_cell("sim"))


@pytest.fixture
def random_positions(arm):
    lower, upper = np.where(arm.chain.continuous, [[-np.pi], [np.pi]], [arm.chain.lower, arm.chain.upper])
    rng = np.random.default_rng(0)
    return lambda count: rng.uniform(lower + 0.03, upper - 0.03, (count, len(lower)))
