from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from flat_world import LENS, Board, facing, hinged, marked, mottled, photograph
from perception_core.articulation.grasp import Grasp
from perception_core.articulation.markers.reading import find_markers
from perception_core.articulation.tracking.alignment import shift_jacobians
from perception_core.articulation.tracking.feature_tracker import FeatureTracker
from perception_core.articulation.tracking.marker_tracker import MarkerTracker
from perception_core.articulation.tracking.planes import plane_of, swing
from perception_core.camera.lens import Lens
from perception_core.geometry import inverse, moved, pose_distance, transform

RATE = 15
HOME = facing(tilt=10)
COVER = marked(mottled(0.14, 0.14), "aruco", 4)
TABLE = Board(mottled(0.45, 0.35, seed=1), HOME @ transform((0, 0, -0.01)))


def film(scenes):
    return [photograph(boards, number / RATE) for number, boards in enumerate(scenes)]


def followed(frames):
    tracker = MarkerTracker()
    return [tracker.add(frame).get("4") for frame in frames]


def parts_of(frames):
    tracker = FeatureTracker()
    for frame in frames:
        tracker.add(frame)
    return tracker.parts()


def close(pose, truth, metres=0.002, degrees=2):
    return pose is not None and (pose_distance(pose, truth) < (metres, np.radians(degrees))).all()


def assert_follows(part, truths, size):
    local = moved(inverse(truths[0]), part.points)
    assert (np.abs(local) < (size[0] / 2 + 0.004, size[1] / 2 + 0.004, 0.003)).all()
    assert part.poses[0, :3, 3] == pytest.approx(part.points.mean(axis=0))
    assert part.poses[0, :3, 2] @ truths[0][:3, 2] > 0.999
    assert len(part.times) >= len(truths) - 3
    for time, pose in zip(part.times, part.poses, strict=True):
        assert close(pose, truths[round(time * RATE)] @ inverse(truths[0]) @ part.poses[0])


@pytest.mark.parametrize("end", [hinged(HOME, -0.07, 40), HOME @ transform((0, 0, 0.1))])
def test_the_planes_alone_give_the_motion_of_a_door_or_a_drawer(end):
    assert swing(plane_of(HOME), plane_of(end)) @ HOME == pytest.approx(end)


def test_shift_jacobians_agree_with_finite_differences():
    points, eye = np.array([(0.05, -0.02, 0), (-0.1, 0.04, 0)]), np.array([0.3, 0.1, 0.6])
    for column, step in enumerate(1e-7 * np.eye(6)):
        sight = moved(transform(step[:3], Rotation.from_rotvec(step[3:])), points) - eye
        seeming = (eye - sight * eye[2] / sight[:, 2:] - points)[:, :2] / 1e-7
        assert shift_jacobians(points, eye)[..., column] == pytest.approx(seeming, abs=1e-5)


def test_a_marker_is_followed_to_a_steep_view_dropped_while_it_faces_away_and_found_again():
    angles = [0, 2, 8, 16, 26, 46, 56, 66, 76, 84, 100, 120, 130, 120, 100, 50, 40]
    truths = [hinged(HOME, -0.07, angle) for angle in angles]
    frames = film([[Board(COVER, truth), TABLE] for truth in truths])
    del frames[3], truths[3], angles[3]
    for angle, pose, truth in zip(angles, followed(frames), truths, strict=True):
        assert pose is None if angle >= 100 else close(pose, truth) or (angle > 80 and pose is None)


def test_blur_that_defeats_decoding_and_lost_depth_are_bridged():
    truths = [hinged(HOME, -0.07, angle) for angle in (0, 2, 6, 12, 18, 24, 30, 36, 42)]
    frames = film([[Board(COVER, truth), TABLE] for truth in truths])
    frames[4] = replace(frames[4], rgb=cv2.blur(frames[4].rgb, (13, 1)))
    assert find_markers(frames[4].rgb) == []
    for frame in frames[6:8]:
        frame.depth[:] = np.nan
    assert all(close(pose, truth, 0.003) for pose, truth in zip(followed(frames), truths, strict=True))


def test_a_jump_without_depth_is_placed_by_the_size_learned_earlier():
    truth = facing(0.08, 0.03, 0.5, tilt=-45)
    frames = film([[Board(COVER, HOME)], [Board(COVER, truth)]])
    frames[1].depth[:] = np.nan
    assert close(followed(frames)[1], truth, 0.004)


@pytest.mark.parametrize("own_face_moves", [True, False])
def test_a_hidden_marker_goes_with_its_own_face_and_never_with_a_neighbour(own_face_moves):
    front, beside = marked(mottled(0.14, 0.1), "aruco", 4), HOME @ transform((0, 0.102, 0))
    scenes = [[Board(front, HOME), Board(mottled(0.14, 0.1, seed=2), beside)]]
    for pull in np.linspace(0, 0.04, 6):
        own, other = (transform((0, 0, pull * (moves == own_face_moves))) for moves in (True, False))
        hand = Board(
            np.full((120, 120), 170, np.float32), HOME @ own @ transform((0, 0, 0.1)) @ transform((0.017, 0, 0))
        )
        scenes.append([Board(front, HOME @ own), scenes[0][1]._replace(camera_T_board=beside @ other), hand])
    last = followed(film(scenes))[-1]
    assert close(last, scenes[-1][0].camera_T_board) if own_face_moves else last is None


def test_each_marker_is_tracked_but_not_two_prints_of_one():
    layout = [("aruco", 1, -0.12), ("qr", 2, -0.04), ("aruco", 3, 0.04), ("aruco", 3, 0.12)]
    boards = [Board(marked(mottled(0.07, 0.07), kind, n), facing(x)) for kind, n, x in layout]
    tracker = MarkerTracker()
    for frame in film([boards] * 2):
        poses = tracker.add(frame)
        assert poses.keys() == tracker.markers.keys() == {"1", Grasp().text(2)}
        assert close(poses["1"], boards[0].camera_T_board)


def test_a_faintly_grained_door_and_a_drawer_are_two_parts():
    door, drawer = HOME @ transform((-0.08, 0, 0)), HOME @ transform((0.09, 0, 0))
    doors = [hinged(door, -0.07, angle) for angle in (0, 2, 6, 12, 20, 28, 36, 44, 52, 60)]
    drawers = [drawer @ transform((0, 0, pull)) for pull in np.linspace(0, 0.045, 10)]
    prints = mottled(0.14, 0.2, contrast=2.5), mottled(0.1, 0.1, seed=2)
    first, second = parts_of(film([[*map(Board, prints, poses), TABLE] for poses in zip(doors, drawers, strict=True)]))
    assert_follows(first, doors, (0.14, 0.2))
    assert_follows(second, drawers, (0.1, 0.1))


def test_a_door_that_slides_within_its_plane_is_a_part():
    truths = [HOME @ transform((x, 0, 0)) for x in np.linspace(0, 0.04, 9)]
    frames = film([[Board(mottled(0.2, 0.22), truth), TABLE] for truth in truths])
    (part,) = parts_of(frames)
    assert_follows(part, truths, (0.2, 0.22))


def test_a_shadow_and_a_thing_that_comes_into_view_are_no_parts():
    sleeve = mottled(0.1, 0.1, seed=3)
    scenes = [[TABLE]] + [[TABLE, Board(sleeve, HOME @ transform((0.004 * n, 0, 0.005 * n)))] for n in range(1, 9)]
    frames = film(scenes)
    for number, frame in enumerate(frames):
        frame.rgb[40:140, 20 + 8 * number : 140 + 8 * number] //= 2
    assert parts_of(frames) == []


@pytest.mark.parametrize("fisheye", [False, True])
def test_blank_frames_give_nothing(fisheye):
    lens = Lens(LENS.matrix, (0.0,) * 4, fisheye)
    frames = [replace(frame, depth=frame.depth * np.nan, lens=lens) for frame in film([[]] * 3)]
    assert (parts_of([]), parts_of(frames), followed(frames)) == ([], [], [None] * 3)
