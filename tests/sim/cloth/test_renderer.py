from contextlib import closing

import moderngl
import numpy as np
import pytest

from perception_core.cloth.parts import Part
from perception_core.errors import PerceptionError
from perception_sim.appearance import Appearance
from perception_sim.cloth.arms import KINDS, Arm
from perception_sim.cloth.patterns import Textile
from perception_sim.cloth.physics import Fabric
from perception_sim.cloth.renderer import Renderer
from perception_sim.cloth.solids import Solids
from perception_sim.cloth.stage import Stage
from perception_sim.cloth.view import look_at

SIZE = (320, 240)
FLAT = Fabric(0.4, 0.4).flat_vertices()
VIEW = look_at(np.zeros(3), 0.2, 0.8, 1.2, np.array([2.4, 3.2]))


@pytest.fixture(scope="module")
def draw():
    rng = np.random.default_rng(1)
    stage = Stage.sample(rng, Appearance(), FLAT, SIZE, lights=4, roomy=True)
    with closing(Renderer(SIZE, lights=4, contact_taps=4, jitter=False)) as renderer:
        with renderer.context:
            renderer.dress(stage, Textile.sample(rng, Appearance()))

        def draw(cloth, solids=stage.furniture):
            with renderer.context:
                return renderer.draw(VIEW, SIZE, solids, cloth)

        yield draw


def pixel(point):
    column, row = ((VIEW.project(np.array(point)) + 1) / 2 * SIZE).astype(int)
    return row, column


def test_parts_lie_where_the_view_projects_them(draw):
    _, parts = draw(FLAT)
    assert parts[pixel((0.1, 0.05, 0))] == Part.CLOTH_LYING
    assert parts[pixel((-0.185, -0.185, 0))] == Part.CLOTH_CORNER
    assert parts[pixel((0.25, 0, 0))] == Part.TABLE
    assert draw(FLAT[::-1])[1][pixel((0, 0, 0))] == Part.CLOTH_TURNED_OVER
    assert draw(None)[1][pixel((0, 0, 0))] == Part.TABLE


def test_a_raised_cloth_shades_the_table(draw):
    shaded, parts = draw(FLAT + np.array([0, 0, 0.15]))
    darkening = (draw(None)[0].astype(int) - shaded)[parts == Part.TABLE]
    assert (parts == Part.CLOTH_RAISED).any()
    assert darkening.min() >= 0
    assert darkening.max() > 10


@pytest.mark.parametrize("kind", KINDS)
def test_an_arm_reaches_its_fingertip_from_its_side(draw, kind):
    solids, tip = Solids(), np.array([0, 0, 0.1])
    Arm(3, kind, tip, side=1, holding=True).add_to(solids)
    arm = np.argwhere(draw(None, solids)[1] == Part.HOLDING_ARM)
    assert np.linalg.norm(arm - pixel(tip), axis=1).min() < 4
    assert arm[:, 1].mean() > SIZE[0] / 2


def test_a_missing_library_is_answered_with_its_package(monkeypatch):
    def missing(**_):
        raise Exception("libEGL.so.1 not loaded")

    monkeypatch.setattr(moderngl, "create_context", missing)
    with pytest.raises(PerceptionError, match="apt-get install libegl1"):
        Renderer(SIZE, 2, 2, jitter=False)
