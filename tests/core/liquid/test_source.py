import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.arm.profile import load_profile
from perception_core.errors import InputError
from perception_core.geometry import inverse, transform
from perception_core.liquid.pouring.source import load_source
from perception_core.liquid.pouring.teaching import require_held, teach_lip
from perception_core.liquid.pouring.volume import fill_for_volume
from perception_core.outcome import Code, SkillError

GOOD = [(0, 0, 0), (0, 40, 0), (45, 0, 0), (45, 35, 0)]


def touches(angles, slip=0.0):
    flanges = [
        transform((0.5, 0.1, 0.3), Rotation.from_euler("ZYX", turn, degrees=True))
        @ inverse(load_source("sim").lip.matrix())
        for turn in angles
    ]
    flanges[-1][0, 3] += slip
    return flanges


def test_four_touches_give_the_lip():
    lip, miss = teach_lip(touches(GOOD, slip=0.001))
    np.testing.assert_allclose(lip.matrix(), load_source("sim").lip.matrix(), atol=0.002)
    assert 0 < miss < 0.001


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        (touches(GOOD, slip=0.03), "mm from the others"),
        (touches([*GOOD[:2], *GOOD[:2]]), "too much alike"),
        (touches([*GOOD[:2], (45, 10, 0), GOOD[3]]), "differ in lean"),
        (touches([*GOOD[:3], (45, 0, 35)]), "straight towards the lip"),
    ],
)
def test_touches_that_cannot_be_right_are_refused(poses, cause):
    with pytest.raises(InputError, match=cause):
        teach_lip(poses)


def test_a_source_file_of_the_first_release_opens(tmp_path):
    (path := tmp_path / "source.yaml").write_text(
        "format_version: 1\nlip: {position: [0.06, 0, 0.15], orientation: [0, 0, 0, 1]}\nradius: 0.04\nheight: 0.13\n"
    )
    source = load_source(str(path))
    assert (source.radius, source.payload(), source.grip_width) == (0.04, None, None)


def test_millilitres_become_a_fill_by_the_cups_shape():
    assert fill_for_volume(1e6 * np.pi * 0.03**2 * 0.04, 0.1, [0.06]) == pytest.approx(0.4)
    cone = 1e6 * np.pi * 0.04**2 * 0.1 / 3
    assert fill_for_volume(cone / 8, 0.1, [0, 0.08]) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    "goal",
    [
        (100, 0.1, []),
        (100, 110, [60]),
        (100, 0.1, [np.nan]),
        (400, 0.1, [0.06]),
        (-5, 0.1, [0.06]),
        (np.nan, 0.1, [0.06]),
    ],
)
def test_a_volume_that_the_cup_cannot_hold_is_refused(goal):
    with pytest.raises(SkillError, match="target_ml") as refusal:
        fill_for_volume(*goal)
    assert refusal.value.code == Code.INVALID_GOAL


@pytest.mark.parametrize(("widths", "cause"), [([0.08], "fully open"), ([0.0], "or shut"), ([0.03, 0.026], "shifted")])
def test_a_lip_is_not_taught_on_a_source_that_is_not_held(widths, cause):
    with pytest.raises(InputError, match=cause):
        require_held(load_profile("fr3").gripper, widths)


@pytest.mark.parametrize("key", ["mass", "grip_width"])
def test_a_blank_value_does_not_switch_a_check_off(tmp_path, key):
    (path := tmp_path / "source.yaml").write_text(f"lip: {{position: [0, 0, 0]}}\nradius: 0.04\nheight: 0.13\n{key}:\n")
    with pytest.raises(InputError, match=f"{key}: give a number"):
        load_source(str(path))
