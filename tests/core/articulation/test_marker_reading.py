from dataclasses import replace

import cv2
import numpy as np
import pytest
import zxingcpp
from scipy.spatial.transform import Rotation

from flat_world import LENS, Board, facing, marked, mottled, photograph
from perception.benchmarks.articulation.markers import measure
from perception.benchmarks.options import Options
from perception_core.articulation.grasp import Grasp
from perception_core.articulation.markers.pose import UNIT_CORNERS, locate, poses_of_size
from perception_core.articulation.markers.printing import sticker
from perception_core.articulation.markers.reading import find_markers
from perception_core.errors import FrameError, InputError
from perception_core.geometry import moved, pose_distance, transform

SIDES = {"aruco": 0.03, "qr": 0.042}


def shown(kind, pose, *others, grasp=None):
    return photograph([Board(marked(mottled(0.12, 0.12), kind, 7, grasp), pose), *others])


def qr_picture(text):
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode)
    return cv2.cvtColor(np.array(zxingcpp.write_barcode_to_image(code)).repeat(4, 0).repeat(4, 1), cv2.COLOR_GRAY2RGB)


@pytest.mark.parametrize("kind", SIDES)
@pytest.mark.parametrize("roll", [0, 100, 200, 290])
def test_corners_come_in_printed_order_and_give_the_pose(kind, roll):
    pose = facing(0.03, -0.02, 0.75, tilt=25, roll=roll)
    frame = shown(kind, pose)
    (marker,) = find_markers(frame.rgb)
    assert (marker.kind, marker.text) == (kind, "7" if kind == "aruco" else Grasp().text(7))
    assert marker.grasp == Grasp()
    assert marker.corners == pytest.approx(LENS.project(moved(pose, SIDES[kind] * UNIT_CORNERS)), abs=0.25)
    found, side = locate(marker, frame)
    turn = np.degrees(Rotation.from_matrix(pose[:3, :3].T @ found[:3, :3]).as_rotvec())
    assert pose_distance(found, pose)[0] < 0.001
    assert (np.abs(turn) < (1, 1, 0.3)).all()
    assert side == pytest.approx(SIDES[kind], abs=0.0002)


def test_a_qr_code_is_read_at_under_two_pixels_a_module():
    grasp = Grasp(offset=0.08, height=0.03, thickness=0.012)
    assert [m.grasp for m in find_markers(shown("qr", facing(z=1.0, roll=20), grasp=grasp).rgb)] == [grasp]


def test_a_shadow_across_a_marker_leaves_its_corners_in_place():
    rgb = shown("aruco", facing(roll=30)).rgb
    (lit,) = find_markers(rgb)
    rgb[:, 243:] //= 2
    (shaded,) = find_markers(rgb)
    assert shaded.corners == pytest.approx(lit.corners, abs=0.35)


@pytest.mark.parametrize(
    "text", ["https://example.org/" + "book" * 20, "7", Grasp().text().replace("50", "999"), Grasp().text() + "\n"]
)
def test_a_foreign_code_is_no_grasp_and_its_cells_are_no_markers(text):
    assert [(m.kind, m.text, m.grasp) for m in find_markers(qr_picture(text))] == [("qr", text, None)]


def test_the_pattern_without_a_white_margin_is_artwork():
    cells = sticker("aruco", 3).cells.copy()
    cells[[0, -1]] = cells[:, [0, -1]] = 45
    rgb = cv2.cvtColor(np.kron(np.pad(cells, 3, mode="edge"), np.ones((8, 8), np.uint8)), cv2.COLOR_GRAY2RGB)
    assert find_markers(rgb) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (40, 40)])
def test_a_tiny_picture_has_no_markers(shape):
    assert find_markers(np.zeros((*shape, 3), np.uint8)) == []


def test_scale_comes_from_depth_and_not_from_the_printed_size():
    frame = shown("aruco", facing())
    pose, side = locate(find_markers(frame.rgb)[0], replace(frame, depth=frame.depth * 0.9))
    assert (pose[2, 3], side) == pytest.approx((0.63, 0.027), rel=0.005)


def test_black_cells_without_depth_a_ridge_and_a_step_do_not_move_it():
    pose = facing(tilt=15)
    ridge = Board(mottled(0.04, 0.01), pose @ transform((0, 0.045, 0.02)))
    table = Board(mottled(0.3, 0.3), pose @ transform((0, 0, -0.005)))
    frame = photograph([Board(marked(mottled(0.055, 0.12), "aruco"), pose), ridge, table])
    frame.depth[frame.rgb[..., 0] < 80] = np.nan
    assert (pose_distance(locate(find_markers(frame.rgb)[0], frame).camera_T_marker, pose) < (0.001, 0.02)).all()


@pytest.mark.parametrize("missing", [np.nan, 0])
def test_without_depth_only_a_known_size_places_it(missing):
    pose = facing(tilt=40, z=0.5)
    frame = shown("aruco", pose)
    (marker,) = find_markers(frame.rgb)
    frame.depth[:] = missing
    with pytest.raises(FrameError, match="too little depth"):
        locate(marker, frame)
    assert (pose_distance(poses_of_size(marker, LENS, 0.03)[0][0], pose) < (0.003, 0.03)).all()


def test_depth_of_another_surface_is_refused():
    frame = replace(shown("qr", facing()), depth=shown("qr", facing(tilt=55)).depth)
    with pytest.raises(FrameError, match="does not fit its shape"):
        locate(find_markers(frame.rgb)[0], frame)


def test_real_photographs_are_read_and_none_wrongly(shared_data):
    read = 0
    for path in (shared_data / "articulation" / "qr").rglob("*.png"):
        texts = {marker.text for marker in find_markers(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB))}
        assert texts <= {path.with_suffix(".txt").read_bytes().decode()}
        read += len(texts)
    assert read >= 157


def test_the_benchmark_counts_right_and_wrong_texts(tmp_path):
    assert measure(Options()) == {}
    with pytest.raises(InputError, match="check --data"):
        measure(Options(data=tmp_path))
    (folder := tmp_path / "articulation" / "qr").mkdir(parents=True)
    for name in ("right", "wrong"):
        cv2.imwrite(str(folder / f"{name}.png"), qr_picture(name))
        (folder / f"{name}.txt").write_text("right")
    metrics = measure(Options(data=tmp_path))
    assert (metrics["real_qr_images"], metrics["real_qr_read"], metrics["real_qr_wrong"]) == (2, 1, 1)
