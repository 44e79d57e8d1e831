"""Pouring, once the lip is over the cup."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.arm.supervisor import Supervisor
from perception_core.camera.region import Box
from perception_core.geometry import transform
from perception_core.liquid.pouring.source import load_source
from perception_core.liquid.pouring.steady import SteadyPour
from perception_core.liquid.pouring.watch import LevelSample, LevelWatch
from perception_core.outcome import Code, SkillError
from perception_sim.arm import Mode
from perception_sim.water import Water, outflow
from pour_trials import Cylinder, Trial


@pytest.mark.parametrize("robot", ["fr3", "panda", "gen3"])
@pytest.mark.parametrize(("start", "target"), [(0, 0.1), (0, 0.5), (0.25, 0.9)])
def test_pours_to_the_target(robot, start, target):
    trial = Trial(target, robot, start)
    assert (outcome := trial.run()).code == Code.SUCCESS, outcome.message
    assert trial.scene.fill == pytest.approx(target, abs=0.005)
    trial.assert_upright_and_dry()
    assert trial.worst_drain < 1


@pytest.mark.parametrize("start", [0, 0.8])
@pytest.mark.parametrize("cup", [Cylinder(0.025, 0.06), Cylinder(0.04, 0.13)])
def test_an_arm_stopped_dead_at_any_moment_would_not_overflow_the_cup(cup, start):
    trial = Trial(0.9, start=start, cup=cup)
    assert (outcome := trial.run()).code == Code.SUCCESS, outcome.message
    assert trial.worst_drain < 1


def test_an_emergency_stop_drains_what_was_foreseen():
    trial = Trial(0.9)
    while trial.scene.fill < 0.8:
        assert trial.supervisor.tick(trial.world.time, trial.world.percept(), False) is None
        trial.world.advance(0.02)
    most = trial.scene.water.in_cup + trial.scene.would_drain
    trial.scene.arm.mode = Mode.EMERGENCY_STOP
    assert trial.run().code == Code.ARM_STOPPED
    trial.scene.advance(20)
    assert 0.85 < trial.scene.fill <= trial.scene.cup.fill_at(most) < 1
    assert trial.scene.water.spilled == 0


def test_a_stream_that_makes_the_level_read_high_is_made_up_for():
    trial = Trial(fault=lambda sample: replace(sample, fill=sample.fill + 0.02 * (trial.scene.water.arriving > 0)))
    assert trial.run().code == Code.SUCCESS
    assert trial.scene.fill == pytest.approx(0.5, abs=0.005)


def test_a_source_that_is_narrower_than_its_file_says_still_hits_the_target():
    trial = Trial(told=lambda setup: replace(setup, source=setup.source.model_copy(update={"radius": 0.048})))
    assert trial.run().code == Code.SUCCESS
    assert trial.scene.fill == pytest.approx(0.5, abs=0.005)


def test_the_papers_controller_overshoots_by_what_is_on_its_way():
    trial = Trial()
    trial.supervisor = Supervisor(SteadyPour(trial.setup, 0.5, 0.036), trial.setup.gate(), trial.world)
    trial.run()
    assert 0.51 < trial.scene.fill < 0.55
    trial.assert_upright_and_dry()


def test_a_pour_that_takes_too_long_tilts_back():
    trial = Trial(0.9, told=lambda setup: replace(setup, time_limit=8))
    assert trial.run().code == Code.TIMEOUT
    assert 0 < trial.scene.fill < 0.8
    trial.assert_upright_and_dry()


def test_a_source_that_slips_in_the_hand_tilts_back():
    trial = Trial(0.8)
    trial.world.grip_width = lambda: 0.03 if trial.scene.fill < 0.2 else 0.02
    assert trial.run().code == Code.GRIP_FAILED
    assert trial.scene.fill < 0.28
    trial.assert_upright_and_dry()


@pytest.mark.parametrize("cup", [Cylinder(0.025, 0.06), Cylinder(0.04, 0.13)])
def test_the_cups_size_need_not_be_known(cup):
    trial = Trial(0.6, cup=cup)
    assert (outcome := trial.run()).code == Code.SUCCESS, outcome.message
    assert trial.scene.fill == pytest.approx(0.6, abs=0.008)


def test_some_wild_readings_do_not_end_the_pour_early():
    rng = np.random.default_rng(1)
    trial = Trial(fault=lambda sample: replace(sample, fill=0.95) if rng.random() < 0.08 else sample)
    assert (outcome := trial.run()).code == Code.SUCCESS, outcome.message
    assert trial.scene.fill == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("fault", "code", "most"),
    [
        (lambda sample: None, Code.CAMERA_LOST, 0.3),
        (lambda sample: replace(sample, repeated=True), Code.CAMERA_LOST, 0.3),
        (lambda sample: replace(sample, time=sample.time + 5), Code.CAMERA_LOST, 0.3),
        (lambda sample: replace(sample, fill=None, cup_box=None), Code.NO_CUP, 0.3),
        (lambda sample: replace(sample, fill=np.nan), Code.NO_CUP, 0.3),
        (lambda sample: replace(sample, confidence=0.2), Code.NO_CUP, 0.3),
        (lambda sample: replace(sample, cup_box=Box(160, 100, 260, 300)), Code.CUP_MOVED, 0.3),
        (lambda sample: replace(sample, cup_box=Box(105, 90, 195, 278)), Code.CUP_MOVED, 0.3),
        (lambda sample: replace(sample, fill=0.2), Code.LEVEL_NOT_RISING, 0.55),
    ],
)
def test_a_fault_in_sight_tilts_the_source_back(fault, code, most):
    trial = Trial(0.8, fault=fault)
    assert trial.run().code == code
    assert trial.scene.fill < most
    trial.assert_upright_and_dry()


def test_cancel_tilts_the_source_back():
    trial = Trial(0.8)
    assert trial.run(cancelled=lambda: trial.scene.fill > 0.2).code == Code.CANCELLED
    assert trial.scene.fill < 0.26
    trial.assert_upright_and_dry()


def test_the_last_command_of_a_dead_runner_returns_the_source():
    trial = Trial(0.8)
    while trial.scene.fill < 0.3:
        assert trial.supervisor.tick(trial.world.time, trial.world.percept(), False) is None
        trial.world.advance(0.02)
    trial.scene.advance(10)
    assert trial.scene.fill < 0.4
    trial.assert_upright_and_dry()


@pytest.mark.parametrize(("in_source", "code"), [(0, Code.LEVEL_NOT_RISING), (80e-6, Code.SOURCE_EMPTY)])
def test_a_source_with_too_little_is_named(in_source, code):
    trial = Trial()
    trial.scene.water.in_source = in_source
    assert trial.run().code == code
    trial.assert_upright_and_dry()


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"start": 0.7}, Code.ALREADY_FULLER),
        ({"start": 0.5}, Code.SUCCESS),
        ({"start": 0.3, "fault": lambda sample: None}, Code.CAMERA_LOST),
        ({"start": 0.3, "fault": lambda sample: replace(sample, fill=None)}, Code.NO_CUP),
        ({"plan_only": True}, Code.SUCCESS),
    ],
)
def test_the_arm_stays_still_when_there_is_nothing_to_pour(options, code):
    trial = Trial(**options)
    trial.world.send = pytest.fail
    assert trial.run().code == code
    assert (trial.supervisor.plan is not None) == options.get("plan_only", False)


@pytest.mark.parametrize("target", [-0.1, 0, 0.95, 1.5, 50, np.nan, np.inf])
def test_impossible_targets_are_refused(target):
    with pytest.raises(SkillError, match="target_fill") as refusal:
        Trial(target)
    assert refusal.value.code == Code.INVALID_GOAL


def test_a_tilted_cylinder_holds_what_geometry_says():
    source = load_source("sim")
    full = np.pi * source.radius**2 * source.height
    assert source.volume(0) == pytest.approx(full)
    assert source.volume(0.5) == pytest.approx(full - np.pi * source.radius**3 * np.tan(0.5))
    # With the surface through the base's centre, the water is a wedge of volume 2/3 r^2 h.
    wedge = 2 / 3 * source.radius**2 * source.height
    assert source.volume(np.arctan2(source.height, source.radius)) == pytest.approx(wedge, rel=1e-3)
    held = float(source.volume(0.8))
    assert outflow(source, 0.79, held)[0] == 0
    assert 0 < outflow(source, 0.83, held)[0] < outflow(source, 0.86, held)[0]


@pytest.mark.parametrize(("rim_x", "lands_in_cup"), [(0.015, True), (0.2, False)])
def test_the_stream_takes_time_to_fall_and_no_water_is_lost(rim_x, lands_in_cup):
    source = load_source("sim")
    held = float(source.volume(0.75))
    water = Water(source, held, np.array([rim_x, 0, 0.1]), 0.035, 0.0)
    base_T_lip = transform((0, 0, 0.2), Rotation.from_euler("y", 0.8))
    steps = 0
    while water.in_cup + water.spilled == 0:
        water.advance(0.002, base_T_lip, 0.1, 1e-3)
        steps += 1
    assert steps * 0.002 == pytest.approx(np.sqrt(2 * 0.2 / 9.81), abs=0.005)
    assert (water.in_cup > 0) == lands_in_cup
    assert water.in_source + water.in_air + water.in_cup + water.spilled == pytest.approx(held)


def test_a_camera_that_contradicts_itself_gets_no_second_pour():
    def misread(sample):
        return replace(sample, fill=0.95 if trial.supervisor.feedback.phase == "pouring" else sample.fill)

    trial = Trial(0.8, fault=misread)
    assert trial.run().code == Code.MISSED_TARGET
    assert trial.scene.fill < 0.3


@pytest.mark.parametrize("stuck_at", [0.5, 0.8, 0.87])
def test_a_reading_that_stops_rising_does_not_overflow_the_cup(stuck_at):
    trial = Trial(0.9, fault=lambda sample: replace(sample, fill=min(sample.fill, stuck_at)))
    assert trial.run().code == Code.LEVEL_NOT_RISING
    trial.assert_upright_and_dry()


def test_a_top_up_on_a_stuck_reading_is_bounded():
    returned = []

    def stick(sample):
        returned.append(trial.supervisor.feedback.phase == "settling")
        return replace(sample, fill=0.46) if any(returned) else sample

    trial = Trial(fault=stick)
    assert trial.run().code == Code.LEVEL_NOT_RISING
    trial.assert_upright_and_dry()


@pytest.mark.parametrize("seed", range(3))
def test_noise_during_a_long_dry_tilt_is_not_taken_for_water(seed):
    rng = np.random.default_rng(seed)
    trial = Trial(start=0.2, seed=seed, fault=lambda sample: replace(sample, fill=sample.fill + rng.normal(0, 0.015)))
    trial.scene.water.in_source = 340e-6
    assert trial.run().code != Code.LEVEL_NOT_RISING
    assert trial.scene.fill == pytest.approx(0.5, abs=0.04)


def test_a_refused_command_ends_the_goal_only_once_the_source_is_upright():
    trial = Trial(0.8)
    measure = trial.world.joints

    def sagging():
        return replace(
            measure(),
            positions=measure().positions + 0.045 * (trial.scene.fill > 0.2 and trial.scene.water.arriving > 0),
        )

    trial.world.joints = sagging
    assert trial.run().code == Code.UNSAFE_MOTION
    trial.assert_upright_and_dry()


def test_a_top_up_whose_reading_stalls_at_once_does_not_overflow_the_cup():
    trial = Trial(0.9, start=0.8, fault=lambda sample: replace(sample, fill=min(sample.fill, 0.812)))
    assert trial.run().code == Code.LEVEL_NOT_RISING
    trial.assert_upright_and_dry()


def test_the_cups_depth_is_voted_on_by_levels_and_not_by_one_frame():
    watch, times = LevelWatch(), itertools.count()

    def see(fill, inner_rows, frames):
        for _ in range(frames):
            watch.add(LevelSample(next(times) / 30, fill, 0.9, Box(100, 100, 200, 300), inner_rows=inner_rows))
        return watch.level()

    see(0.05, 170, 1)
    assert see(0.25, 200, 40) == pytest.approx(0.25)
    see(0.35, 200, 40)
    assert see(1 - 100 / 204, 204, 40) == pytest.approx(0.5)
