from dataclasses import replace

import numpy as np
import pytest

from perception_core.arm.cell import load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gate import SafetyGate
from perception_core.arm.profile import load_arm
from perception_core.arm.trajectory import Joints, Trajectory, hermite_spline
from perception_core.outcome import Code, SkillError

ARM = load_arm("fr3")
GATE = SafetyGate(CollisionModel(ARM, load_cell("sim")))
HOME = np.array(ARM.profile.home)


def move(joint=0, by=0.2, seconds=2.0, start=HOME):
    positions = np.array([start, start + by * np.eye(7)[joint]])
    return Trajectory(np.array([0, seconds]), positions, np.zeros((2, 7)), np.zeros((2, 7)))


def admit(trajectory, measured=None):
    return GATE.admit(
        trajectory, Joints(0.0, trajectory.positions[0] if measured is None else measured, np.zeros(7)), 0
    )


def test_a_rounding_residue_is_sent_as_exactly_zero():
    sent = admit(replace(move(), velocities=np.array([np.zeros(7), np.full(7, 4e-7)])))
    assert not sent.velocities[-1].any()


NEAR_STOP = np.append(HOME[:6], 3.0)


@pytest.mark.parametrize(
    ("trajectory", "words"),
    [
        (move(by=np.nan), "NaN"),
        (move(seconds=0), "times must rise"),
        (move(seconds=1e9), "times must rise"),
        (replace(move(), positions=np.zeros((2, 6))), "7 joints"),
        (replace(move(), velocities=np.full((2, 7), 0.01)), "end at rest"),
        (move(6, 2.5, 20), "fr3_joint7 would pass its range"),
        # Both points are in range; the curve between them is not.
        (replace(move(6, 0, 2, NEAR_STOP), velocities=np.array([0.3 * np.eye(7)[6], np.zeros(7)])), "its range"),
        (move(0, 1.0, 2), "velocity limit"),
        (move(0, 0.03, 0.15), "acceleration limit"),
        (move(0, 1e-5, 0.005), "jerk limit"),
        (move(5, 0.15, 0.6, np.append(HOME[:5], (4.3668, 0))), "near its stop"),
        (move(1, 1.8, 20), "would overlap the (table|workspace)"),
        (move(0, 2.0, 20, np.array([-0.5, 0.5, 0, -1.9, 0, 2.4, 0.8])), "obstacle 'post'"),
        (move(0, -1.5, 20, np.array([-1.1, 0.6, 0, -1.2, 0, 1.8, 0.8])), "keep-out zone 'operator'"),
        (move(5, -1.0, 20, np.array([0, -1.0, 0, -3.0, 0, 1.6, 0.8])), "would overlap fr3_link"),
    ],
)
def test_unsafe_motion_is_refused(trajectory, words):
    with pytest.raises(SkillError, match=words) as refusal:
        admit(trajectory, np.resize(trajectory.positions[0], 7))
    assert refusal.value.code == Code.UNSAFE_MOTION


def test_a_trajectory_must_start_where_the_arm_is():
    with pytest.raises(SkillError, match="from where fr3_joint3 is measured"):
        admit(move(), HOME + 0.1 * np.eye(7)[2])


@pytest.mark.parametrize("orders", [1, 2, 3])
def test_the_spline_meets_every_point(orders):
    times, derivatives = np.array([0, 0.15, 0.2, 1.5]), np.random.default_rng(0).normal(size=(orders, 4, 7))
    spline = hermite_spline(times, list(derivatives))
    for order in range(orders):
        np.testing.assert_allclose(spline(times, order), derivatives[order], atol=1e-8)
        np.testing.assert_allclose(spline(times[1:] - 1e-10, order), derivatives[order, 1:], atol=1e-3)


def test_a_moving_arm_is_not_told_that_it_is_at_rest():
    with pytest.raises(SkillError, match=r"0\.60/s from where fr3_joint1"):
        GATE.admit(move(by=0, seconds=0.15), Joints(0.0, HOME, 0.6 * np.eye(7)[0]), 0)
