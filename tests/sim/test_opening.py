"""The opening skill against MuJoCo, in lock-step."""

from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from opening_tasks import TASKS
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.gate import SafetyGate
from perception_core.arm.lockstep import run_lockstep
from perception_core.arm.supervisor import Supervisor
from perception_core.articulation.grasp import Grasp
from perception_core.articulation.motion import Hinge, Replay, Slide
from perception_core.articulation.opening.sighting import Sight
from perception_core.articulation.opening.skill import Opening
from perception_core.articulation.opening.target import Target
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.reference import squared_up
from perception_core.articulation.task import load_task, save_task
from perception_core.camera.decode import decode_depth
from perception_core.errors import InputError
from perception_core.geometry import moved, transform
from perception_core.outcome import Code, SkillError
from perception_sim.articulated.demonstration import Demonstration
from perception_sim.articulated.scene import Scene
from perception_sim.articulated.specimens import JOINT
from perception_sim.articulated.trial import OpeningWorld, run_trial

SEED = 9001


@pytest.fixture
def staged():
    with ExitStack() as scenes:
        yield lambda kind, seed=SEED, **options: scenes.enter_context(closing(Scene(kind, seed, **options)))


def told(scene, shift=(0, 0, 0)):
    """The truth in place of the camera, with the hinge displaced in the face's frame."""
    face, specimen = scene.base_T_face, scene.specimen
    corners = moved(face, specimen.corners())
    marker = squared_up(face @ specimen.face_T_marker, corners)
    motion = Slide(face[:3, 2]) if specimen.hinge is None else Hinge(moved(face, specimen.hinge + shift), -face[:3, 1])
    solid = np.stack(np.meshgrid(*np.linspace(*specimen.extent, 14).T), axis=-1).reshape(-1, 3)
    target = Target(corners, marker, Grasp(ridge="bar"), face, motion, moved(face, solid), scene.calibration[:3, 3])
    scene.frame = lambda: None
    if scene.kind != "book":
        return target
    along = moved(specimen.face_T_marker, (0, 0.05, 0))[1]
    return replace(target, grasp=Grasp(), pivot=moved(face, (specimen.size[0] / 2, along, 0)), lag=1.0)


def run(scene, target=None, meddle=lambda skill: False, plan_only=False, **options):
    """`meddle` is called at each tick, and cancels by returning true."""
    model, world, task = CollisionModel(scene.arm.arm, scene.cell), OpeningWorld(scene), TASKS[scene.kind]
    skill = Opening(model, task, (lambda frame: target) if target else Sight(task, make_detector()), **options)
    supervisor = Supervisor(skill, SafetyGate(model), world, plan_only)
    return run_lockstep(supervisor, world, lambda: bool(meddle(skill))), skill, world, supervisor


def assert_refused(scene, code, words, target=None, **options):
    before = scene.arm.desired.copy()
    outcome, *_ = run(scene, target, **options)
    assert (outcome.code, words in outcome.message) == (code, True), outcome
    assert scene.arm.desired == pytest.approx(before)


def test_one_demonstration_opens_a_book_of_another_size(staged, tmp_path):
    shown = staged("book")
    demonstration = Demonstration(shown)
    save_task(demonstration.lesson(rate=8).task, tmp_path / "book.yaml")
    task = load_task("book", tmp_path)
    assert (task.model.type, task.frame.edge.side, task.frame.edge.ridge) == ("revolute", "far", "across")
    assert (task.object.facing, task.object.inset, task.grasp.ridge) == ("up", False, "tab")
    assert task.object.size == pytest.approx(sorted(shown.specimen.size), abs=0.004)
    # The marker turns away at about 90 degrees.
    assert task.model.range == pytest.approx(demonstration.opening, abs=np.radians(8))
    other = staged("book", SEED + 2, marking="qr")
    assert abs(other.specimen.size[1] - shown.specimen.size[1]) > 0.02
    trial = run_trial(other, task, demonstration.opening)
    assert trial.opened, trial
    assert trial.axis_error < 0.004


@pytest.mark.parametrize(("kind", "robot"), [("door", "fr3"), ("drawer", "panda"), ("book", "gen3")])
def test_each_arm_opens_something_through_the_camera(staged, kind, robot):
    trial = run_trial(staged(kind, robot=robot), TASKS[kind], 0.15)
    assert trial.opened, trial


@pytest.mark.parametrize("shift", [(-0.05, 0, 0), (0.05, 0, 0), (0, 0, 0.05)])
def test_a_wrong_axis_fails(staged, shift):
    scene = staged("book")
    target = told(scene, shift)
    assert not run_trial(scene, TASKS["book"], 2.8, lambda frame: target).opened


def test_the_arm_s_own_motion_mends_an_axis_that_would_jam_a_door(staged, monkeypatch):
    def attempt():
        scene = staged("door")
        target = told(scene, (0.015, 0, 0))
        return run_trial(scene, TASKS["door"], 2.3, lambda frame: target)

    assert (trial := attempt()).opened
    assert trial.refined_axis_error < 0.002
    monkeypatch.setattr("perception_core.articulation.opening.skill.refined", lambda seen, path: seen)
    assert attempt().outcome.code == Code.CONTACT


@pytest.mark.parametrize("robot", ["fr3", "panda", "gen3"])
def test_a_drawer_that_jams_halts_the_arm_with_or_without_a_wrench(staged, robot):
    scene = staged("drawer", robot=robot)
    scene.model.joint(JOINT).range[1] = 0.05
    outcome, skill, world, _ = run(scene, told(scene), grip_force=60)
    assert (outcome.code, "force" in outcome.message) == (Code.CONTACT, True)
    assert skill.opened == pytest.approx(0.05, abs=0.01)
    for _ in range(25):
        world.advance(0.02)
    # The stop is hit at speed, so the peak is an impact's. The halted arm does not go on pulling.
    assert (world.peak_force < 90, np.linalg.norm(scene.arm.contact_force) < 20) == (True, True)
    assert scene.is_held()


def test_tracking_error_halts_an_arm_whose_sensing_misses_the_load(staged):
    scene = staged("drawer")
    scene.model.joint(JOINT).range[1] = 0.05
    scene.arm.reported_wrench = lambda: np.ones(6)
    scene.model.geom_friction[:, 0] *= 3
    outcome, *_ = run(scene, told(scene), grip_force=70)
    assert (outcome.code, "off its path" in outcome.message) == (Code.CONTACT, True)


def test_efforts_take_over_when_the_wrench_turns_to_zeros(staged):
    scene = staged("drawer")
    scene.model.joint(JOINT).range[1] = 0.08

    def near_a_singularity(skill):
        if skill.opened > 0.03:
            scene.arm.reported_wrench = lambda: np.zeros(6)

    outcome, skill, world, _ = run(scene, told(scene), near_a_singularity, grip_force=60)
    assert (outcome.code, skill.opened > 0.07, world.peak_force < 60) == (Code.CONTACT, True, True)


def test_a_handle_that_slips_out_is_a_lost_grip(staged):
    scene = staged("drawer")
    scene.model.joint(JOINT).range[1] = 0.03
    outcome, *_ = run(scene, told(scene), grip_force=5, max_force=40)
    assert outcome.code == Code.LOST_GRIP


def test_a_marker_with_no_handle_beside_it_is_no_grasp(staged):
    scene = staged("drawer")
    target = told(scene)
    outcome, *_ = run(scene, replace(target, grasp=Grasp(height=0.06, ridge="handle")))
    assert (outcome.code, scene.opening < 0.001) == (Code.NO_GRASP, True)


def test_a_part_that_the_camera_still_sees_closed_is_no_success(staged):
    scene = staged("drawer")
    closed = scene.frame()
    scene.frame = lambda: closed
    outcome, *_ = run(scene)
    assert (outcome.code, "closed again" in outcome.message) == (Code.MISSED_TARGET, True), outcome


def test_a_door_that_one_grasp_cannot_follow_is_gripped_anew(staged):
    scene = staged("door", 10068)
    outcome, skill, world, _ = run(scene, told(scene))
    assert (outcome.code, skill.plan.following is not None) == (Code.SUCCESS, True), outcome
    assert (world.widest_held, skill.opened) == pytest.approx(np.radians([123, 123]), abs=0.04)


def test_a_cancel_halts_the_arm_and_keeps_the_cover_up(staged):
    scene = staged("book")
    outcome, _, world, _ = run(scene, told(scene), lambda skill: skill.opened > 0.7)
    for _ in range(50):
        world.advance(0.02)
    assert outcome.code == Code.CANCELLED
    assert scene.opening == pytest.approx(0.7, abs=0.05)
    # A second goal must not let it drop either.
    assert_refused(scene, Code.BAD_START_POSE, "may hold something", told(scene))
    assert scene.is_held()


def test_a_cover_short_of_upright_stays_in_the_fingers(staged):
    scene = staged("book")
    outcome, *_ = run(scene, told(scene), opening=1.0)
    assert (outcome.code, "still held" in outcome.message, scene.is_held()) == (Code.SUCCESS, True, True)
    assert scene.opening == pytest.approx(1.0, abs=0.05)


def test_a_drawer_that_is_ajar_is_not_pulled_out_of_its_cabinet(staged):
    scene = staged("drawer", SEED + 2)
    scene.pose_for(0.08, None)
    assert_refused(scene, Code.BAD_START_POSE, "close it first")


def test_a_cover_is_not_swung_into_what_the_camera_sees(staged):
    scene = staged("book")
    target = told(scene)
    mug = moved(target.motion.at(2.1), target.corners.mean(axis=0)) + np.random.default_rng(0).normal(0, 0.01, (200, 3))
    assert_refused(scene, Code.NO_PATH, "hit something", replace(target, cloud=mug))


def test_a_camera_that_fails_afterwards_leaves_the_opening_a_success(staged):
    scene = staged("drawer")
    target = replace(told(scene), marker="20")

    def break_the_camera(skill):
        if skill.opened:
            scene.frame = lambda: decode_depth(SimpleNamespace(encoding="rgb8"))

    outcome, *_ = run(scene, target, break_the_camera)
    assert (outcome.code, "own motion" in outcome.message) == (Code.SUCCESS, True)


@pytest.mark.parametrize("robot", ["fr3", "gen3"])
def test_a_push_on_the_way_to_the_grasp_halts_the_arm(staged, robot):
    scene = staged("book", robot=robot)
    hand = scene.model.joint("left finger").bodyid[0]

    def push(skill):
        if scene.arm.time > 3:
            scene.data.xfrc_applied[scene.model.body_parentid[hand], :3] = 0, 60, 0

    outcome, *_ = run(scene, told(scene), push)
    assert (outcome.code, scene.arm.time < 3.3) == (Code.CONTACT, True), outcome


def test_a_motion_with_no_model_is_replayed(staged):
    scene = staged("drawer")
    path = np.array([transform((0, 0, length)) for length in np.linspace(0, 0.15, 8)])
    outcome, skill, *_ = run(scene, replace(told(scene), motion=Replay(scene.base_T_face, path)))
    assert outcome.code == Code.SUCCESS
    assert (scene.opening, skill.opened) == pytest.approx((0.15, 0.15), abs=0.006)


def test_plan_only_returns_the_whole_arc_and_moves_nothing(staged):
    scene = staged("book")
    before, target = scene.arm.desired.copy(), told(scene)
    outcome, skill, _, supervisor = run(scene, target, plan_only=True)
    tool = (scene.arm.chain.tip(supervisor.plan.positions) @ scene.cell.tool.matrix())[:, :3, 3]
    for point in target.anchor_path(target.motion, skill.plan.opening):
        assert np.linalg.norm(tool - (point + target.grasp_point - target.anchor), axis=1).min() < 0.004
    assert (outcome.code, skill.plan.opening) == (Code.SUCCESS, pytest.approx(np.radians(150)))
    assert scene.arm.desired == pytest.approx(before)


def test_a_book_with_no_marker_has_no_grasp(staged):
    assert_refused(staged("book", marking="none"), Code.NO_GRASP, "no marker")


def test_an_empty_view_has_no_object_and_no_depth_no_grasp(staged):
    scene = staged("book")
    frame = scene.frame()
    scene.frame = lambda: replace(frame, rgb=np.full_like(frame.rgb, 120))
    assert_refused(scene, Code.NO_OBJECT, "no book")
    scene.frame = lambda: replace(frame, depth=np.full_like(frame.depth, np.nan))
    assert_refused(scene, Code.NO_GRASP, "depth")


def test_a_drawer_s_task_does_not_lift_a_book(staged):
    with pytest.raises(SkillError, match="faces up") as refusal:
        Sight(TASKS["drawer"], make_detector())(staged("book").frame())
    assert refusal.value.code == Code.NO_OBJECT


def test_an_object_that_is_still_being_put_down_is_left_alone(staged):
    scene = staged("book")
    target, model, world = told(scene), CollisionModel(scene.arm.arm, scene.cell), OpeningWorld(scene)
    skill = Opening(model, TASKS["book"], lambda frame: replace(target, corners=target.corners + 0.1 * world.time))
    assert run_lockstep(Supervisor(skill, SafetyGate(model), world), world).code == Code.NO_OBJECT


def test_nothing_moves_towards_a_book_that_is_too_far(staged):
    scene = staged("book")
    scene.base_T_face = transform((0.4, -0.3, 0)) @ scene.base_T_face
    assert_refused(scene, Code.OUT_OF_REACH, "move or turn", told(scene))


def test_a_door_is_not_swung_into_a_keep_out_zone(staged):
    scene = staged("door")
    target = told(scene)
    zone = Shape(position=moved(target.motion.at(1.5), target.corners.mean(axis=0)).tolist(), sphere=0.02)
    scene.cell = scene.cell.model_copy(update={"keep_out": {"person": zone}})
    assert_refused(scene, Code.NO_PATH, "'person'", target)


def test_an_arm_that_cannot_feel_does_not_start(staged):
    scene = staged("book", robot="gen3")
    joints = scene.arm.joints
    scene.arm.joints = lambda: replace(joints(), efforts=None)
    assert_refused(scene, Code.NO_WRENCH, "neither", told(scene))


@pytest.mark.parametrize("options", [{"opening": 90}, {"opening": np.nan}, {"max_force": 0}, {"max_force": 500}])
def test_bad_goals_are_refused(staged, options):
    with pytest.raises(InputError):
        run(staged("book"), **options)
