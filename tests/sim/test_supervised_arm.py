"""Skills on the simulated arm in lock-step: what the supervisor allows, halts and latches."""

from dataclasses import replace

import numpy as np
import pytest

from perception_core.arm import motions
from perception_core.arm.cell import load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.gate import SafetyGate
from perception_core.arm.gripper import Grip
from perception_core.arm.lockstep import run_lockstep
from perception_core.arm.profile import load_arm
from perception_core.arm.servo import Servo
from perception_core.arm.skill import Step
from perception_core.arm.supervisor import Supervisor
from perception_core.geometry import pose_distance, transform
from perception_core.outcome import Code
from perception_sim.arm import Mode, SimulatedArm
from perception_sim.lockstep import ArmWorld

ROBOTS = ["fr3", "panda", "gen3"]


class Bench:
    def __init__(self, robot="fr3", object_width=0.0):
        arm = load_arm(robot)
        self.model, self.home = CollisionModel(arm, load_cell("sim")), np.array(arm.profile.home)
        self.arm = SimulatedArm(arm, self.home, np.random.default_rng(0))
        self.world = ArmWorld(self.arm, object_width)

    def run(self, skill, midway=lambda: False):
        """`midway` is called at each tick from 1 s in, and cancels by returning true."""
        began, supervisor = self.world.time, Supervisor(skill, SafetyGate(self.model), self.world)
        return run_lockstep(supervisor, self.world, lambda: bool(self.world.time > began + 1 and midway()))

    def turn(self, by=-1.2, **options):
        return motions.move_skill(motions.to_joints(self.model, self.home + by * np.eye(7)[0]), **options)

    def tool(self):
        return self.arm.chain.tip(self.arm.true_positions) @ self.model.cell.tool.matrix()

    def assert_halted(self):
        before = self.arm.true_positions
        self.world.advance(1.0)
        np.testing.assert_array_equal(self.arm.true_positions, before)


@pytest.mark.parametrize("robot", ROBOTS)
def test_planned_and_straight_moves_arrive(robot):
    bench = Bench(robot)
    front, side = (bench.model.cell.target(name) for name in ("front", "side"))
    above = transform((0, 0, 0.1)) @ side
    for planner, pose in ((motions.to_pose, front), (motions.to_pose, side), (motions.straight_to, above)):
        outcome = bench.run(motions.move_skill(planner(bench.model, pose)))
        assert outcome.code == Code.SUCCESS, outcome.message
        assert (pose_distance(bench.tool(), pose) < 1e-3).all()


def test_cancel_halts_and_the_next_goal_runs():
    bench = Bench()
    assert bench.run(bench.turn(), midway=lambda: True).code == Code.CANCELLED
    bench.assert_halted()
    assert bench.run(bench.turn()).code == Code.SUCCESS


@pytest.mark.parametrize("mode", [Mode.EMERGENCY_STOP, Mode.GUIDING, Mode.REFLEX])
def test_a_stop_latches_until_it_is_reset(mode):
    bench = Bench()
    assert bench.run(bench.turn(), midway=lambda: setattr(bench.arm, "mode", mode)).code == Code.ARM_STOPPED
    assert bench.arm.recover()
    bench.assert_halted()
    assert bench.run(bench.turn()).code == Code.ARM_STOPPED
    bench.world.latch.clear()
    assert bench.run(bench.turn()).code == Code.SUCCESS


@pytest.mark.parametrize(("short", "words"), [(0.2, "off its path"), (0.03, "stopped 0.030 short")])
def test_a_controllers_success_is_not_believed(short, words):
    bench = Bench()
    measure = bench.world.joints
    bench.world.joints = lambda: replace(
        measure(), positions=np.maximum(measure().positions, [-1.2 + short] + [-9] * 6)
    )
    outcome = bench.run(bench.turn())
    assert (outcome.code, words in outcome.message) == (Code.ARM_FAULT, True)
    assert "fr3_joint1" in bench.world.latch.reason
    if "short" in words:
        # The controller's set point is taken back to where the arm is blocked.
        bench.world.advance(1.0)
        assert bench.arm.true_positions[0] == pytest.approx(-1.2 + short, abs=1e-3)


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda joints: joints, Code.JOINTS_STALE),
        (lambda joints: replace(joints, positions=joints.positions * np.nan), Code.ARM_FAULT),
    ],
)
def test_bad_joint_states_halt_the_arm(spoil, code):
    bench = Bench()

    def freeze():
        last = spoil(bench.world.joints())
        bench.world.joints = lambda: last

    assert bench.run(bench.turn(), midway=freeze).code == code
    bench.assert_halted()
    assert bench.arm.true_positions[0] > -1


def test_a_skill_that_crashes_leaves_a_halted_arm():
    bench = Bench()

    def skill(first):
        yield Step("", motions.to_joints(bench.model, bench.home - np.eye(7)[0])(first.joints.positions))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        bench.run(skill)
    bench.assert_halted()


def test_the_simulated_fr3_trips_on_what_the_gate_would_refuse():
    bench = Bench()
    bench.arm.follow(np.array([0.2]), [bench.home[None] + 1])
    bench.world.advance(0.05)
    assert bench.world.latch.reason == "the arm is in reflex"


def test_a_guarded_move_ignores_the_bias_and_halts_on_contact():
    bench = Bench()
    assert np.linalg.norm(bench.world.wrench()[:3]) > 2
    assert bench.run(bench.turn(max_force=1.0)).code == Code.SUCCESS
    press = lambda: setattr(bench.arm, "contact_force", np.array([0, 0, 5.0]))  # noqa: E731
    assert bench.run(bench.turn(0, max_force=4.0), midway=press).code == Code.CONTACT
    bench.assert_halted()
    # Pressing down on a table: Franka reports -5 N, and skills see the table pushing up.
    assert bench.arm.reported_wrench()[2] < 0 < bench.world.wrench()[2]


def test_no_guarded_motion_without_a_valid_wrench():
    bench = Bench("gen3")
    bench.world.send = pytest.fail
    assert bench.run(bench.turn(max_force=5.0)).code == Code.NO_WRENCH
    bench = Bench()
    zeros = lambda: setattr(bench.arm, "reported_wrench", lambda: np.zeros(6))  # noqa: E731
    assert bench.run(bench.turn(max_force=5.0), midway=zeros).code == Code.NO_WRENCH
    bench.assert_halted()


@pytest.mark.parametrize(
    ("object_width", "grip", "code"),
    [
        (0.03, Grip(None, 20), Code.SUCCESS),
        (0.03, Grip(0.032, 20), Code.SUCCESS),
        (0.03, Grip(0.05), Code.SUCCESS),
        (0.03, Grip(0.01, 20), Code.GRIP_FAILED),
        (0.03, Grip(0.01), Code.GRIP_FAILED),
        (0.0, Grip(None, 20), Code.GRIP_FAILED),
        (0.0, Grip(0.2), Code.INVALID_GOAL),
        (0.0, Grip(0.02, 500), Code.INVALID_GOAL),
        (0.0, Grip(np.nan), Code.INVALID_GOAL),
    ],
)
def test_a_grip_is_judged_by_the_fingers(object_width, grip, code):
    assert Bench(object_width=object_width).run(motions.grip_skill(grip)).code == code


def servoing(bench, twist, seconds):
    def skill(seen):
        servo, end, ticks = Servo(bench.model.arm, bench.model.cell.tool.position), seen.time + seconds, 0
        while seen.time < end or seen.moving:
            command = servo.command(seen.time, seen.joints, twist) if seen.time < end and ticks % 3 == 0 else None
            seen, ticks = (yield Step("servoing", command)), ticks + 1
        return "done"

    return skill


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_servo_stream_follows_its_twist_and_ends_at_rest(robot):
    bench = Bench(robot)
    before = bench.tool()
    assert bench.run(servoing(bench, (0, -0.05, 0, 0, 0, 0), 2.0)).code == Code.SUCCESS
    np.testing.assert_allclose(bench.tool()[:3, 3] - before[:3, 3], (0, -0.108, 0), atol=0.004)
    bench.assert_halted()


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize("twist", [(0, 0, 0.3, 0, 0, 0), (0, 0, 0, 0, 0, 2.0)])
def test_a_servo_slows_at_the_edge_of_reach_and_at_joint_stops(robot, twist):
    bench = Bench(robot)
    roomy = bench.model.cell.workspace.model_copy(update={"min": (-2, -2, 0), "max": (2, 2, 2)})
    bench.model = CollisionModel(
        bench.model.arm, bench.model.cell.model_copy(update={"workspace": roomy, "obstacles": {}})
    )
    outcome = bench.run(servoing(bench, twist, 8.0))
    assert outcome.code == Code.SUCCESS, outcome.message
    assert abs(bench.arm.true_positions - bench.home).max() > 1


def test_an_object_on_the_table_can_be_lifted_but_not_pressed_down():
    bench = Bench()
    low = transform((0, 0, -0.165)) @ bench.model.cell.target("front")
    assert bench.run(motions.move_skill(motions.to_pose(bench.model, low))).code == Code.SUCCESS
    held = Shape(position=bench.model.cell.tool.position, sphere=0.045)
    bench.model = CollisionModel(bench.model.arm, bench.model.cell, [held])
    for rise, code in ((-0.002, Code.NO_PATH), (0.1, Code.SUCCESS), (0.0, Code.NO_PATH)):
        straight = motions.straight_to(bench.model, transform((0, 0, rise)) @ low)
        assert bench.run(motions.move_skill(straight)).code == code
