import mujoco
import numpy as np
import pytest
import yaml

from perception_core.arm.ik import terms
from perception_core.arm.ik.solver import Solver
from perception_core.arm.profile import load_arm
from perception_core.arm.urdf import parse_urdf
from perception_core.catalogue import find_profile
from perception_core.errors import InputError

VENDORS = [
    ("fr3", "franka_fr3.urdf", "link8"),
    ("panda", "franka_panda.urdf", "panda_link8"),
    ("gen3", "kinova_gen3_7dof.urdf", "end_effector_link"),
]
MASS = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
ODD = f"""<robot name="odd">
  <link name="a"/>{"".join(f'<link name="{name}">{MASS}</link>' for name in "bcde")}
  <joint name="slide" type="prismatic"><parent link="a"/><child link="b"/><origin xyz=".1 0 .2" rpy=".3 -.2 .5"/>
    <limit lower="-1" upper="1" velocity="1" effort="1"/></joint>
  <joint name="bracket" type="fixed"><parent link="b"/><child link="c"/><origin xyz="0 .3 0" rpy="0 1 0"/></joint>
  <joint name="swing" type="revolute"><parent link="c"/><child link="d"/><origin xyz=".2 0 0"/><axis xyz="0 -.6 .8"/>
    <limit lower="-2" upper="2" velocity="1" effort="1"/></joint>
  <joint name="spin" type="continuous"><parent link="d"/><child link="e"/><origin xyz="0 .1 .4"/><axis xyz="0 0 -1"/>
    <limit velocity="1" effort="1"/></joint>
</robot>"""


@pytest.mark.parametrize(("robot", "file", "flange"), VENDORS)
def test_agrees_with_pinocchio_on_the_vendors_description(shared_data, robot, file, flange):
    pinocchio = pytest.importorskip("pinocchio", reason="needs the dev extra")
    chain, model = load_arm(robot).chain, pinocchio.buildModelFromUrdf(str(shared_data / "robots" / file))
    data, frame = model.createData(), model.getFrameId(flange)
    for positions in np.random.default_rng(0).uniform(-3, 3, (200, 7)):
        q = pinocchio.integrate(model, pinocchio.neutral(model), positions)
        jacobian = pinocchio.computeFrameJacobian(model, data, q, frame, pinocchio.LOCAL_WORLD_ALIGNED)
        pinocchio.framesForwardKinematics(model, data, q)
        np.testing.assert_allclose(chain.tip(positions), data.oMf[frame].homogeneous, atol=1e-9, rtol=0)
        np.testing.assert_allclose(chain.jacobian(positions), jacobian, atol=1e-9, rtol=0)


def test_sliding_joints_and_slanted_axes_agree_with_mujoco():
    chain, model = parse_urdf(ODD, "a", "e"), mujoco.MjModel.from_xml_string(ODD)
    data, jacobian = mujoco.MjData(model), np.zeros((6, 3))
    data.qpos = positions = np.array([0.4, -1.1, 2.5])
    mujoco.mj_forward(model, data)
    mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], model.body("e").id)
    assert chain.names == ("slide", "swing", "spin")
    np.testing.assert_allclose(chain.tip(positions)[:3, 3], data.body("e").xpos, atol=1e-9)
    np.testing.assert_allclose(chain.tip(positions)[:3, :3].ravel(), data.body("e").xmat, atol=1e-9)
    np.testing.assert_allclose(chain.jacobian(positions), jacobian, atol=1e-9)
    found = Solver(chain).solve([terms.pose(chain.tip(positions))], np.zeros(3)).positions
    np.testing.assert_allclose(found, positions, atol=1e-4)


def test_a_joint_resting_at_pi_has_not_moved():
    chain = load_arm("gen3").chain
    assert abs(chain.difference(np.full(7, 3.1414), np.full(7, -3.1414))[2]) < 1e-3


@pytest.mark.parametrize(
    ("text", "tip", "words"),
    [
        (ODD, "hand", "it has a, b, c, d, e"),
        (ODD, "a", "no moving joint"),
        (ODD[:200], "e", "malformed"),
        (ODD.replace(".2 0 0", "${length} 0 0"), "e", "xacro"),
        (ODD.replace("continuous", "floating"), "e", "must be revolute"),
        (ODD.replace('<limit velocity="1" effort="1"/>', ""), "e", "positive velocity"),
        (ODD.replace('<parent link="a"/>', '<parent link="e"/>'), "e", "does not descend"),
    ],
)
def test_a_bad_description_is_named(text, tip, words):
    with pytest.raises(InputError, match=words):
        parse_urdf(text, "a", tip)


def test_the_wrong_number_of_positions_is_refused(arm):
    with pytest.raises(InputError, match="one position for each"):
        arm.chain.tip(np.zeros(6))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"speed_scal": 1}, "speed_scal: unknown key"),
        ({"speed_scale": 30}, "speed_scale"),
        ({"max_jerk": [1, 2]}, "one value for each"),
        ({"format_version": 2}, "format_version"),
        ({"urdf": None}, "names no urdf"),
        ({"spheres": "few.yaml"}, "needs spheres for the link 'fr3_link1'"),
    ],
)
def test_a_bad_profile_is_named(tmp_path, change, words):
    shipped = find_profile("robot", "fr3")
    profile = yaml.safe_load(shipped.read_text())
    profile |= {key: str(shipped.parent / profile[key]) for key in ("urdf", "spheres")}
    (tmp_path / "few.yaml").write_text("links: {fr3_link0: [[0, 0, 0, 0.1]]}")
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump(profile | change))
    with pytest.raises(InputError, match=words):
        load_arm(str(tmp_path / "robot.yaml"))


def test_shipped_profiles_run_at_reduced_speed(arm):
    assert (arm.limits[0] <= 0.3 * arm.chain.max_velocity).all()
