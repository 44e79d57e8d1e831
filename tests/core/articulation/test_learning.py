"""Demonstrations of flat boards."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from flat_world import Board, facing, hinged, marked, mottled, photograph
from perception.cli.main import main
from perception_core.articulation.learning.learner import learn
from perception_core.articulation.learning.recording import Recording
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.reference import Hold, place_frame
from perception_core.articulation.task import load_task, save_task
from perception_core.errors import InputError
from perception_core.geometry import inverse, moved, transform
from perception_core.outcome import Code, SkillError
from perception_core.recordings.frame import Frame
from perception_core.recordings.rgbd import write_rgbd_bag
from perception_core.recordings.writer import write_bag

HOME = facing(x=0.04, tilt=10)
TABLE = Board(0.4 * mottled(0.6, 0.4, contrast=8, seed=1), HOME @ transform((0, 0, -0.02)))
PLAIN = mottled(0.13, 0.18)
# The marker is off the centre, towards the edge that opens.
MARKED = np.hstack([PLAIN[:, :120], marked(PLAIN[:, 120:], "aruco", 4)])
EASED = np.concatenate([np.zeros(3), (1 - np.cos(np.linspace(0, np.pi, 28))) / 2, np.ones(3)])


def film(poses, picture=MARKED, others=lambda pose: []):
    return [photograph([TABLE, Board(picture, pose), *others(pose)], 1 + n / 15) for n, pose in enumerate(poses)]


def recorded(frames):
    recording = Recording()
    for frame in frames:
        recording.add(frame)
    return recording


def lesson_of(frames):
    return learn(recorded(frames), make_detector(), "lid")


@pytest.fixture(scope="module")
def opening():
    return film([hinged(HOME, -0.065, 140 * share) for share in EASED])


def test_the_range_goes_on_after_the_marker_turns_away(opening):
    lesson = lesson_of(opening)
    assert np.degrees(lesson.fit.span) < 100
    assert np.degrees(lesson.task.model.range) == pytest.approx(140, abs=4)
    edge = lesson.task.frame.edge
    assert (edge.side, edge.length, edge.ridge, lesson.task.object.name) == ("far", "long", "across", "lid")
    assert (edge.inward, edge.below) == pytest.approx((0, 0), abs=0.002)


def test_frames_from_before_the_depth_starts_are_passed_over(opening):
    blind = replace(opening[0], time=0.9, depth=np.full_like(opening[0].depth, np.nan))
    assert np.degrees(lesson_of([blind, *opening]).task.model.range) == pytest.approx(140, abs=4)
    with pytest.raises(SkillError, match="no depth"):
        lesson_of([blind])
    with pytest.raises(InputError, match="higher resolution"):
        recorded([replace(blind, depth=blind.depth[:3, :5])])


def test_with_no_marker_the_part_s_own_features_serve():
    task = lesson_of(film([hinged(HOME, -0.065, 70 * share) for share in EASED], PLAIN)).task
    edge = task.frame.edge
    assert (task.model.type, edge.side, edge.length, edge.ridge) == ("revolute", "far", "long", "either")
    assert np.degrees(task.model.range) == pytest.approx(70, abs=4)


def test_a_marker_on_something_else_does_not_hide_the_demonstration():
    bystander = Board(marked(mottled(0.06, 0.06, seed=3), "aruco", 7), HOME @ transform((-0.16, 0, 0)))
    lesson = lesson_of(film([hinged(HOME, -0.065, 60 * share) for share in EASED], PLAIN, lambda pose: [bystander]))
    assert (lesson.task.model.type, lesson.trail.marker) == ("revolute", None)


def test_a_sliding_door_and_a_turntable_are_placed_from_the_marker():
    slide = lesson_of(film([HOME @ transform((-0.1 * share, 0, 0)) for share in EASED])).task
    assert (slide.model.type, slide.model.range) == ("prismatic", pytest.approx(0.1, abs=0.003))
    assert slide.frame.axis.direction == pytest.approx((-1, 0, 0), abs=0.02)
    turn = lesson_of(film([HOME @ transform(rotation=Rotation.from_euler("z", 1.4 * share)) for share in EASED])).task
    assert (*turn.frame.axis.direction, *turn.frame.axis.point[:2]) == pytest.approx((0, 0, 1, -0.03, 0), abs=0.01)


def test_any_other_motion_is_kept_as_a_path_that_survives_saving(tmp_path):
    poses = [HOME @ transform((-0.12 * s, 0.02 * np.sin(2 * np.pi * s), 0.03 * s)) for s in np.linspace(0, 1, 45)]
    save_task(lesson_of(film(poses)).task, tmp_path / "wavy.yaml")
    task = load_task("wavy", tmp_path)
    _, motion = place_frame(task, np.zeros((4, 3)), HOME, Hold(np.zeros(3), None))
    assert task.model.type == "free"
    assert motion.at(task.model.range) @ HOME == pytest.approx(poses[-1], abs=0.015)


def test_two_marked_parts_give_a_tree():
    flap = marked(mottled(0.07, 0.07, seed=2), "aruco", 9)

    def sliding_on_it(pose):
        share = moved(inverse(HOME), pose[:3, 3])[2] / 0.05
        return [Board(flap, pose @ transform((-0.025, 0.05 - 0.1 * share**2, 0.006)))]

    task = lesson_of(film([hinged(HOME, -0.065, 50 * share) for share in EASED], others=sliding_on_it)).task
    assert [(link.parent, link.child, link.type) for link in task.tree] == [
        ("world", "4", "revolute"),
        ("4", "9", "prismatic"),
    ]


@pytest.mark.parametrize("picture", [MARKED, PLAIN])
def test_a_part_that_keeps_still_teaches_nothing(picture):
    with pytest.raises(SkillError) as refusal:
        lesson_of(film([HOME] * 8, picture))
    assert refusal.value.code == Code.NO_MOTION


def test_a_hinge_far_from_any_edge_is_no_model():
    with pytest.raises(SkillError, match="from the nearest edge") as refusal:
        lesson_of(film([hinged(HOME, -0.12, 55 * share) for share in EASED]))
    assert refusal.value.code == Code.NO_MODEL


def test_watching_ends_when_all_is_still_after_a_motion(opening):
    recording = recorded(opening)
    assert not recording.ended
    for step in range(1, 12):
        recording.add(replace(opening[-1], time=opening[-1].time + 0.25 * step))
    assert recording.ended
    assert not recorded([replace(opening[0], time=0.25 * step) for step in range(12)]).ended


def test_a_camera_that_moves_or_a_take_that_is_too_long_is_refused(opening):
    first = replace(opening[0], world_T_camera=np.eye(4))
    with pytest.raises(InputError, match="camera moved"):
        recorded([first, replace(opening[1], world_T_camera=transform((0.02, 0, 0)))])
    with pytest.raises(InputError, match="limit of 120 s"):
        recorded([first, replace(opening[1], time=200)])


def test_the_command_learns_from_a_bag_and_keeps_what_exists(opening, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    # With a pause in mid-opening.
    paused = [*opening[:12], *[opening[11]] * 8, *opening[12:]]
    write_rgbd_bag(tmp_path / "bag", [replace(frame, time=1 + 0.3 * number) for number, frame in enumerate(paused)])
    command = ["articulation", "learn", str(tmp_path / "bag"), "--name", "atlas", "--json"]
    assert main([*command, "--overlay", str(tmp_path / "seen.png")]) == 0
    row = json.loads(capsys.readouterr().out)
    assert row["task"] == str(tmp_path / "perception-stack/tasks/atlas.yaml")
    assert load_task(row["task"], tmp_path).model.range == pytest.approx(np.radians(140), abs=0.07)
    assert (cv2.imread(str(tmp_path / "seen.png")) == (0, 255, 0)).all(axis=2).sum() > 100
    assert main(command) == 2
    assert "exists already" in capsys.readouterr().err
    for option, path in (("--overlay", "bag/bag.mcap"), ("--overlay", "bag"), ("--out", "no_suffix")):
        assert main([*command, "--overwrite", option, str(tmp_path / path)]) == 2
        assert "ends in" in capsys.readouterr().err


def test_the_command_names_what_a_bag_lacks(opening, tmp_path, capsys):
    write_bag(tmp_path / "colour", [Frame("", 0, 1, opening[0].rgb)], "/camera/color/image_raw")
    write_rgbd_bag(tmp_path / "still", opening[:3])
    for bag, words in (("colour", "depth"), ("still", "not seen to move")):
        assert main(["articulation", "learn", str(tmp_path / bag), "--out", str(tmp_path / "task.yaml")]) == 2
        assert words in capsys.readouterr().err
    assert not (tmp_path / "task.yaml").exists()
