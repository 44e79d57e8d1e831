"""What a pour does before it tilts: the grip, the payload, the choice of cup and the way there."""

from dataclasses import replace

import numpy as np
import pytest

from perception_core.arm.collision.shapes import Shape
from perception_core.arm.ik import terms
from perception_core.arm.ik.solver import Solver
from perception_core.geometry import lean, transform
from perception_core.liquid.place import CupPlace
from perception_core.outcome import Code, SkillError
from pour_trials import Trial


def with_cell(**changes):
    return lambda setup: replace(setup, cell=setup.cell.model_copy(update=changes))


def with_source(**changes):
    return lambda setup: replace(setup, source=setup.source.model_copy(update=changes))


def seen_at(trial, shift=(0, 0, 0), radius=0.036):
    trial.place = CupPlace(trial.setup.rim_centre() + shift, radius, 0.11)


def moved(trial, shift):
    arm, wanted = trial.scene.arm, terms.pose(transform(shift) @ trial.base_T_lip(), trial.setup.source.lip.matrix())
    arm.true_positions = Solver(arm.chain).solve([wanted], arm.true_positions, 1).positions


def carried(trial):
    """The lip's poses until the tilt begins."""
    poses = []
    while "pouring" not in trial.phases[-1:]:
        outcome = trial.supervisor.tick(trial.world.time, trial.world.percept(), False)
        assert outcome is None, outcome.message
        trial.world.advance(0.02)
        poses.append(trial.base_T_lip())
    return np.array(poses)


def refused(trial):
    trial.world.send = trial.world.set_payload = pytest.fail
    return trial.run()


@pytest.mark.parametrize("robot", ["fr3", "panda", "gen3"])
def test_a_source_that_starts_low_rises_before_it_crosses_and_never_leans_or_jerks(robot):
    trial = Trial(robot=robot)
    moved(trial, (0, 0, -0.06))
    poses = carried(trial)
    lips = poses[:, :3, 3] - trial.setup.rim_centre()
    assert max(map(lean, poses)) < np.radians(0.5)
    assert np.linalg.norm(np.diff(lips, 2, axis=0), axis=1).max() / 0.02**2 < 0.5
    under_way = np.linalg.norm(lips[:, :2] - lips[0, :2], axis=1) > 0.002
    assert (lips[under_way, 2] - trial.setup.source.depth).min() > 0.028
    np.testing.assert_allclose(lips[-1, :2], (-0.015, 0), atol=0.001)


def test_the_source_is_lifted_over_what_is_in_its_way():
    trial = Trial(told=with_cell(obstacles={"board": Shape(position=(0.43, -0.15, 0.1), box=(0.004, 0.3, 0.2))}))
    moved(trial, (-0.13, 0, 0))
    heights = carried(trial)[:, 2, 3]
    assert heights.max() > heights[0] + 0.09


def test_a_cup_that_only_the_camera_places_is_poured_into():
    trial = Trial(told=with_cell(targets={}))
    seen_at(trial)
    assert trial.run().code == Code.SUCCESS
    trial.assert_upright_and_dry()


@pytest.mark.parametrize(
    ("told", "seen", "code", "words"),
    [
        (with_cell(targets={}), None, Code.NO_CUP, "gives no position"),
        (None, {"shift": (0, 0.1, 0)}, Code.NO_CUP, "y +100"),
        (None, {"shift": (0, 0, 0.04)}, Code.NO_CUP, "z +40"),
        (None, {"radius": 0.012}, Code.NO_CUP, "too narrow"),
        (with_cell(targets={}), {"shift": (0.6, 0, 0)}, Code.UNREACHABLE, "no other heading"),
        (with_cell(targets={}), {"shift": (0, 0, -0.06)}, Code.NO_CUP, "30 mm below the table"),
        (with_source(grip_width=0.06), None, Code.GRIP_FAILED, "30 mm apart"),
    ],
)
def test_nothing_moves_on_a_doubtful_cup_or_grip(told, seen, code, words):
    trial = Trial(told=told)
    if seen is not None:
        seen_at(trial, **seen)
    outcome = refused(trial)
    assert (outcome.code, words in outcome.message) == (code, True), outcome.message


def test_a_silent_gripper_is_no_grip_unless_the_source_is_fastened():
    def silent():
        raise SkillError(Code.GRIP_FAILED, "silent")

    gripped, fastened = Trial(plan_only=True), Trial(plan_only=True, told=with_source(grip_width=None))
    gripped.world.grip_width = fastened.world.grip_width = silent
    assert (refused(gripped).code, refused(fastened).code) == (Code.GRIP_FAILED, Code.SUCCESS)


def test_a_leaning_source_is_refused():
    trial = Trial()
    trial.scene.arm.true_positions[6] += 0.1
    assert refused(trial).code == Code.BAD_START_POSE


def test_the_plan_holds_the_way_there_and_the_whole_tilt():
    trial = Trial(plan_only=True)
    assert refused(trial).code == Code.SUCCESS
    poses = trial.setup.arm.chain.tip(trial.supervisor.plan.positions) @ trial.setup.source.lip.matrix()
    assert max(map(lean, poses)) == pytest.approx(np.pi / 2, abs=0.01)
    np.testing.assert_allclose(poses[0], trial.base_T_lip(), atol=1e-3)
    assert np.linalg.norm(poses[-1, :2, 3] - trial.setup.rim_centre()[:2]) == pytest.approx(0.015, abs=0.001)


@pytest.mark.parametrize(("robot", "mass", "is_set"), [("fr3", 0.2, True), ("fr3", None, False), ("gen3", 0.2, False)])
def test_the_payload_is_set_before_the_arm_moves_where_the_driver_takes_one(robot, mass, is_set):
    trial = Trial(robot=robot, told=with_source(mass=mass))
    trial.run(cancelled=lambda: "carrying" in trial.phases)
    payload = trial.scene.arm.payload
    assert (payload is not None) == is_set
    if is_set:
        assert payload.mass == pytest.approx(0.2 + 0.755 / 2, abs=0.001)
        np.testing.assert_allclose(payload.centre[1:], (0, 0.15), atol=1e-6)
        assert np.linalg.eigvalsh(payload.inertia).min() > 0


def test_a_cancel_on_the_way_halts_with_the_source_upright():
    trial = Trial()
    assert trial.run(cancelled=lambda: trial.phases.count("carrying") > 20).code == Code.CANCELLED
    assert "pouring" not in trial.phases
    trial.assert_upright_and_dry()


def test_a_cup_that_moves_while_the_source_is_on_its_way_gets_no_water():
    def shifted(sample):
        return (
            replace(sample, cup_box=sample.cup_box._replace(x0=160, x1=260)) if "carrying" in trial.phases else sample
        )

    trial = Trial(start=0.2, fault=shifted)
    assert trial.run().code == Code.CUP_MOVED
    assert "pouring" not in trial.phases


def test_a_cup_that_slides_along_the_line_of_sight_gets_no_water():
    trial = Trial()
    seen_at(trial)
    carried_on = trial.run(cancelled=lambda: "carrying" in trial.phases and seen_at(trial, (0, 0.03, 0)))
    assert carried_on.code == Code.CUP_MOVED
    assert "pouring" not in trial.phases


def test_a_source_that_stands_on_the_table_is_lifted_off_it():
    trial = Trial()
    moved(trial, (-0.05, 0, 0.001 + trial.setup.source.depth - trial.base_T_lip()[2, 3]))
    assert carried(trial)[-1, 2, 3] == pytest.approx(0.14 + 0.03 + trial.setup.source.depth, abs=0.001)


def test_a_full_cup_gets_a_plan_too():
    trial = Trial(start=0.5, plan_only=True)
    assert refused(trial).code == Code.SUCCESS
    assert trial.supervisor.plan is not None


@pytest.mark.parametrize("stopped", [False, True])
def test_a_goal_does_not_end_while_the_payload_is_being_set(stopped):
    trial, asked = Trial(), []
    trial.world.set_payload = lambda _: asked.append(trial.world.time)
    trial.world.running = lambda: bool(asked) and trial.world.time < asked[0] + 2

    def interrupt():
        if asked and stopped:
            trial.world.latch.trip("stopped")
        return bool(asked)

    assert trial.run(cancelled=interrupt).code == (Code.ARM_STOPPED if stopped else Code.CANCELLED)
    assert trial.world.time >= asked[0] + 2
