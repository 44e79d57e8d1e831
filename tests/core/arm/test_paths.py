"""Planning, Cartesian paths, timing and the servo. The safety gate judges each trajectory."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.arm.cartesian import arc, follow, line, plan_cartesian
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.gate import SafetyGate
from perception_core.arm.ik import terms
from perception_core.arm.ik.solver import Solver
from perception_core.arm.planner import plan_path, plan_to
from perception_core.arm.profile import load_arm
from perception_core.arm.servo import joint_velocities
from perception_core.arm.timing import time_paths, time_waypoints
from perception_core.arm.trajectory import Joints
from perception_core.geometry import pose_distance, transform
from perception_core.outcome import Code, SkillError


def admitted(model, trajectory):
    start = trajectory.positions[0]
    return SafetyGate(model).admit(trajectory, Joints(0.0, start, 0 * start), 0.0)


def tool_poses(model, trajectory):
    positions = trajectory.spline()(np.linspace(0, trajectory.duration, 500))
    return model.arm.chain.tip(positions) @ model.cell.tool.matrix()


def at(model, target):
    wanted = [terms.pose(model.cell.target(target), model.cell.tool.matrix())]
    return plan_to(model, np.array(model.arm.profile.home), wanted)[-1]


def test_a_path_carries_a_load_around_the_post(model):
    model = CollisionModel(model.arm, model.cell, [Shape(position=(0, 0, 0.17), sphere=0.07)])
    start, goal = at(model, "front"), at(model, "side")
    path = plan_path(model, start, goal)
    assert len(path) > 2
    trajectory = admitted(model, time_waypoints(path, model.arm))
    assert model.clearance(trajectory.spline()(np.linspace(0, trajectory.duration, 5000))).distance > 0.0019
    assert (pose_distance(tool_poses(model, trajectory)[-1], model.cell.target("side")) < 2e-5).all()


def test_no_path_is_named(model, home):
    inside = Shape(position=tuple(model.arm.chain.tip(home)[:3, 3]), sphere=0.02)
    blocked = CollisionModel(model.arm, model.cell.model_copy(update={"obstacles": {"lamp": inside}}))
    with pytest.raises(SkillError, match=r"at the goal, .* overlaps obstacle 'lamp'"):
        plan_path(blocked, home + np.eye(7)[0], home)
    with pytest.raises(SkillError, match=r"clearance term|pose term"):
        plan_to(model, home, [terms.pose(transform((0.5, 0.3, 0.2)))])


def test_a_gen3_at_pi_plans_no_full_turn(model, home):
    if model.arm.chain.continuous[2]:
        other_side = np.where(np.arange(7) == 2, -3.1414, home)
        assert np.ptp(plan_path(model, home, other_side), axis=0).max() < 1e-3
    assert admitted(model, time_waypoints(plan_path(model, home, home), model.arm)).duration < 0.2


@pytest.mark.parametrize("speed_scale", [0.1, 1.0])
def test_timing_keeps_every_limit_and_uses_one(arm, random_positions, speed_scale):
    arm = replace(arm, profile=arm.profile.model_copy(update={"speed_scale": speed_scale}))
    corners = random_positions(12)
    corners[1::4] = corners[::4] + np.array([1e-5, 1e-3, 0.02])[:, None]
    corners[2] = np.where(arm.chain.continuous, 0, arm.chain.upper - 0.02)
    trajectory = time_waypoints(corners, arm)
    spline, times = trajectory.spline(), np.arange(0, trajectory.duration, 0.002)
    loads = [(abs(spline(times, order)) / arm.limits[order - 1]).max() for order in (1, 2, 3)]
    assert 0.7 < max(loads) < 1
    assert (abs(spline(times, 1)) <= arm.top_speed(spline(times), spline(times, 1))).all()
    np.testing.assert_allclose(trajectory.positions[-1], corners[-1], atol=1e-12)


def test_a_line_is_straight_and_keeps_to_its_speed(model):
    start, begin = at(model, "front"), model.cell.target("front")
    end = transform((0, -0.25, 0.1)) @ begin @ transform(rotation=Rotation.from_euler("z", 0.6))
    metres = np.hypot(0.25, 0.1)
    trajectory = time_paths([plan_cartesian(model, line(begin, end), start)], model.arm, max_rate=0.1 / metres)
    points = tool_poses(model, admitted(model, trajectory))[:, :3, 3]
    assert np.linalg.norm(np.cross(points - begin[:3, 3], np.array([0, -0.25, 0.1]) / metres), axis=1).max() < 1e-4
    np.testing.assert_allclose(points[-1], end[:3, 3], atol=1e-6)
    assert np.linalg.norm(np.diff(points, axis=0), axis=1).max() / (trajectory.duration / 499) < 0.102


def test_an_arc_keeps_its_radius(model):
    centre = (0.5, -0.15, 0.2)
    curve = arc(model.cell.target("front"), centre, (2, 0, 0), 0.7)
    poses = tool_poses(
        model, admitted(model, time_paths([plan_cartesian(model, curve, at(model, "front"))], model.arm))
    )
    np.testing.assert_allclose(np.linalg.norm(poses[:, :3, 3] - centre, axis=1), 0.15, atol=1e-4)
    np.testing.assert_allclose(poses[-1, :3, 3], (0.5, -0.15 + 0.15 * np.cos(0.7), 0.2 + 0.15 * np.sin(0.7)), atol=1e-6)


def test_a_line_is_refused_when_only_the_load_would_touch(model):
    start, begin = at(model, "front"), model.cell.target("front")
    down = line(begin, transform((0, 0, -0.15)) @ begin)
    plan_cartesian(model, down, start)
    with pytest.raises(SkillError, match="the held object would overlap the") as refusal:
        plan_cartesian(CollisionModel(model.arm, model.cell, [Shape(position=(0, 0, 0.2), sphere=0.04)]), down, start)
    assert refusal.value.code == Code.NO_PATH


def test_a_path_that_needs_another_branch_is_refused():
    chain, start = load_arm("panda").chain, np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
    spin = arc(chain.tip(start), chain.tip(start)[:3, 3], (0, 0, 1), 4 * np.pi)
    # Every pose on it can be reached, but not one after another.
    Solver(chain).solve([terms.pose(spin(0.6))], start)
    with pytest.raises(SkillError, match="of the way along"):
        follow(chain, spin, start, np.eye(4))


def moved_by(arm, positions, velocities, tool_point=(0, 0, 0)):
    before, after = arm.chain.tip([positions, positions + 1e-7 * velocities]) @ transform(tool_point)
    turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
    return np.concatenate([after[:3, 3] - before[:3, 3], turn]) / 1e-7


def test_the_servo_turns_about_a_tool_point_in_the_tools_frame(arm, home):
    flange, tip = arm.chain.tip(home), (0.03, 0, 0.2)
    velocities = joint_velocities(arm, home, (0.01, 0, 0, 0, 0.1, 0), tip, flange)
    expected = np.concatenate([0.01 * flange[:3, 0], 0.1 * flange[:3, 1]])
    np.testing.assert_allclose(moved_by(arm, home, velocities, tip), expected, atol=1e-6)


def test_too_fast_a_twist_keeps_its_direction(arm, home):
    twist = np.array([3, -4, 1, 0, 0, 5.0])
    velocities = joint_velocities(arm, home, twist)
    found = moved_by(arm, home, velocities)
    assert (abs(velocities) <= arm.limits[0]).all()
    np.testing.assert_allclose(found / np.linalg.norm(found), twist / np.linalg.norm(twist), atol=1e-4)


def test_the_servo_goes_on_at_a_singularity():
    arm, upright = load_arm("gen3"), np.array([0, 0.3, 0, 1e-4, 0, 0.8, 0])
    velocities = joint_velocities(arm, upright, (0, 0.05, 0.05, 0, 0, 0))
    assert (abs(velocities) <= arm.limits[0]).all()
    assert moved_by(arm, upright, velocities)[1] > 0.02


def test_other_joints_take_over_from_one_at_its_stop():
    arm = load_arm("panda")
    positions = np.array([arm.chain.upper[0] - 0.02, -0.6, 0, -2.2, 0, 1.6, 0.8])
    twist = arm.chain.jacobian(positions)[:, 0] * 0.1
    velocities = joint_velocities(arm, positions, twist)
    assert velocities[0] < 1e-9
    np.testing.assert_allclose(moved_by(arm, positions, velocities), twist, atol=1e-4)
