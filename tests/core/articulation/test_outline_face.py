from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.articulation.outline.detection import Detection, corners_of
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.outline.face import find_face
from perception_core.camera.lens import Lens
from perception_core.camera.region import Box
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import inverse, moved, transform

PINHOLE = Lens.centred(600, (640, 480))
CAMERA_T_FACE = transform((0.01, 0, 0.6), Rotation.from_euler("zx", (25, 160), degrees=True))
HALF = np.array([0.08, 0.11])
ON_PART = moved(CAMERA_T_FACE, [(0.04, -0.02, 0), (0.04, 0.03, 0)])


def within(spots, half):
    """Soft over about a pixel."""
    return np.clip(0.5 + np.min(half - np.abs(spots), axis=-1, keepdims=True) / 0.001, 0, 1)


def cover(spots):
    """The band and the frame are bolder than the cover's own edge."""
    colour = np.array([150, 120, 90]) + (np.abs(spots[..., 1:] - 0.06) < 0.015) * np.array([90, 110, 130])
    return colour * (1 - 0.9 * (within(spots, HALF - 0.012) - within(spots, HALF - 0.014)))


def fronts(spots):
    """Doors in rows and columns, each with a groove."""
    spots = (spots + HALF + 0.0015) % (2 * HALF + 0.003) - HALF - 0.0015
    groove = within(spots, HALF - 0.02) - within(spots, HALF - 0.022)
    return 12 + np.array([170, 160, 140]) * within(spots, HALF) * (1 - 0.2 * groove)


def picture(paint=cover, half=HALF, thickness=0.02, lens=PINHOLE):
    """A painted rectangle that floats above a table."""
    rng, face_T_camera = np.random.default_rng(0), inverse(CAMERA_T_FACE)
    rays, eye = lens.ray_grid((480, 640)) @ face_T_camera[:3, :3].T, face_T_camera[:3, 3]
    depth = -eye[2] / rays[..., 2:]
    spots = (eye + depth * rays)[..., :2]
    share = within(spots, half)
    rgb = share * paint(spots) + (1 - share) * np.array([125, 110, 95]) + rng.normal(0, 2, rays.shape)
    depth = np.where(share > 0.5, depth, depth * (1 + thickness / eye[2]))[..., 0]
    depth += cv2.resize(rng.normal(0, 0.001, (60, 80)), (640, 480))
    depth[250:270, 280:310] = np.nan
    return RgbdFrame(0.0, rgb.clip(0, 255).astype(np.uint8), depth.astype(np.float32), lens)


def worst_corner(face):
    truth = moved(CAMERA_T_FACE, np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*HALF, 0))
    return min(np.linalg.norm(np.roll(face.corners, turn, axis=0) - truth, axis=1).max() for turn in range(4))


def seeing(*things):
    return lambda rgb: [Detection(name, 0.9, box, corners_of(box)) for name, box in things]


@pytest.fixture(scope="module")
def book():
    return picture()


def test_a_cover_is_a_true_rectangle_counter_clockwise_from_outside(book):
    face = find_face(book, ON_PART)
    sides = np.roll(face.corners, -1, axis=0) - face.corners
    assert worst_corner(face) < 0.001
    assert sides[0] @ sides[1] == pytest.approx(0, abs=1e-9)
    assert np.cross(sides[0], sides[1]) @ face.normal > 0
    assert face.normal == pytest.approx(CAMERA_T_FACE[:3, 2], abs=0.01)
    assert face.outline == pytest.approx(PINHOLE.project(face.corners))
    assert (face.name, face.inset, face.box.x0) == ("object", False, face.outline[:, 0].min())


def test_a_cover_that_depth_does_not_show_is_found_in_colour():
    assert worst_corner(find_face(picture(thickness=0), ON_PART, inset=False)) < 0.0015


@pytest.mark.parametrize(
    "lens", [replace(PINHOLE, distortion=(-0.3, 0.1, 0, 0, 0)), Lens(PINHOLE.matrix, (0.05, 0, 0, 0), fisheye=True)]
)
def test_a_lens_does_not_bend_the_sides(lens):
    assert worst_corner(find_face(picture(lens=lens), ON_PART)) < 0.001


def test_an_upright_front_ends_at_its_gaps_and_not_at_its_groove():
    upright = transform(rotation=Rotation.from_euler("x", 90, degrees=True)) @ inverse(CAMERA_T_FACE)
    face = find_face(replace(picture(fronts, 3 * HALF, 0.3), world_T_camera=upright), ON_PART)
    assert face.inset
    assert worst_corner(face) < 0.001


def test_a_face_that_leaves_the_picture_is_not_cut_short_at_a_printed_line(book):
    with pytest.raises(FrameError, match=r"out of the picture|whole"):
        find_face(replace(book, rgb=book.rgb[:330], depth=book.depth[:330]), ON_PART, inset=False)


def test_a_bare_table_is_refused():
    with pytest.raises(FrameError, match="no four edges"):
        find_face(picture(half=-HALF, thickness=0), ON_PART)


def test_missing_depth_is_refused(book):
    with pytest.raises(FrameError, match="no surface"):
        find_face(replace(book, depth=np.full_like(book.depth, np.nan)), ON_PART)


@pytest.mark.parametrize(
    ("points", "normal", "cause"),
    [
        ([], None, "missing"),
        ([(0, np.nan, 1)], None, "not finite"),
        (-ON_PART, None, "out of the picture"),
        (ON_PART * 0.7, None, "no surface"),
        (ON_PART, (0, 0, 0), "not a direction"),
        (ON_PART, (1, 0, 0), "edge-on"),
    ],
)
def test_bad_points_and_normals_are_refused(book, points, normal, cause):
    with pytest.raises(FrameError, match=cause):
        find_face(book, points, normal=normal)


def test_the_tightest_detection_names_the_face_and_a_wanted_name_must_be_there(book):
    box = find_face(book, ON_PART).box
    detector = seeing(("dining table", Box(0, 0, 640, 480)), ("book", box), ("laptop", Box(0, 0, 90, 90)))
    assert find_face(book, ON_PART, detector).name == "book"
    assert find_face(book, ON_PART, detector, "book").name == "book"
    assert find_face(book, ON_PART, make_detector(), "book").name == "book"
    with pytest.raises(FrameError, match="sees dining table, book at the part, and no laptop"):
        find_face(book, ON_PART, detector, "laptop")
    with pytest.raises(FrameError, match="sees nothing"):
        find_face(book, ON_PART, seeing(), "book")
