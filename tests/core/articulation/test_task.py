import copy

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from opening_tasks import BOOK, TASKS
from perception_core.articulation.grasp import Grasp
from perception_core.articulation.motion import Hinge
from perception_core.articulation.reference import Hold, learn_edge, place_frame
from perception_core.articulation.task import FrameRule, load_task, save_task, task_path
from perception_core.errors import FrameError, InputError
from perception_core.files import write_yaml
from perception_core.geometry import moved, transform

POSE = transform((0.5, -0.1, 0.02), Rotation.from_euler("xyz", (0.3, -0.2, 2.0)))
RELEASED = """format_version: 1
object: {name: book, inset: false, facing: up, size: [0.15, 0.23], box: [1, 2, 30, 40], outline: [[1, 2], [1, 40]]}
grasp: {offset: 0.05, height: 0.025, thickness: 0.008, ridge: tab}
model: {type: revolute, range: 2.8, radius: 0.12, rms: 0.0003, axis_sd: 0.001, radius_sd: 0.0002}
frame:
  edge: {side: far, length: long, ridge: across, grasp_edge: parallel, inward: 0.002, below: 0.001, opens: out}
tree: [{parent: world, child: '3', type: revolute, range: 1.4}]
"""


def face(width, height, pose=POSE, first=0):
    corners = np.array([(0, 0, 0), (width, 0, 0), (width, height, 0), (0, height, 0)])
    return np.roll(moved(pose, corners), first, axis=0)


def hold(x, y, ridge=(1, 0, 0), pose=POSE):
    return Hold(moved(pose, (x, y, 0)), ridge and pose[:3, :3] @ ridge)


def placed(edge, corners, grip):
    return place_frame(TASKS["book"].model_copy(update={"frame": FrameRule(edge=edge)}), corners, np.eye(4), grip)


@pytest.mark.parametrize("first", range(4))
@pytest.mark.parametrize("size", [(0.08, 0.12), (0.25, 0.32), (0.2, 0.2), (0.26, 0.18)])
def test_the_rule_of_one_book_gives_the_frame_of_another(size, first):
    hinge = Hinge(moved(POSE, (0.003, 0.7, -0.001)), -POSE[:3, 1])
    edge = learn_edge(face(0.15, 0.22), hold(0.125, 0.1), hinge, 0.0)
    assert (edge.side, edge.length, edge.ridge, edge.opens) == ("far", "long", "across", "out")
    pose = transform((0.4, 0.2, 0), Rotation.from_euler("z", -1))
    frame, motion = placed(edge, face(*size, pose, first), hold(size[0] - 0.025, size[1] / 2, pose=pose))
    assert frame == pytest.approx(pose @ transform((0.003, size[1] / 2, -0.001)))
    assert moved(motion.at(np.pi / 2), moved(pose, (0.103, 0, -0.001))) == pytest.approx(moved(pose, (0.003, 0, 0.099)))


def test_a_tab_decides_on_a_wide_book_though_it_stands_near_a_corner():
    frame, _ = placed(TASKS["book"].frame.edge, face(0.16, 0.125), hold(0.135, 0.09))
    assert frame[:3, 3] == pytest.approx(moved(POSE, (0.002, 0.09, 0)))


def test_a_lid_that_hinges_on_its_short_edge_and_a_door_that_opens_inwards():
    lid = learn_edge(face(0.3, 0.15), hold(0.28, 0.07), Hinge(POSE[:3, 3], -POSE[:3, 1]), 0.0)
    assert (lid.length, lid.opens) == ("short", "out")
    door = learn_edge(face(0.3, 0.5), hold(0.27, 0.46, (0, 1, 0)), Hinge(POSE[:3, 3], POSE[:3, 1]), 0.0)
    assert (door.ridge, door.grasp_edge, door.opens) == ("along", "either", "in")
    # Its mirror image, with the handle in a corner, nearer to the top edge.
    frame, motion = placed(door, face(0.25, 0.4), hold(0.05, 0.38, (0, 1, 0)))
    assert frame[:3, 3] == pytest.approx(moved(POSE, (0.25, 0.38, 0)))
    assert (moved(motion.at(0.1), POSE[:3, 3]) - POSE[:3, 3]) @ POSE[:3, 2] < 0


def test_an_axis_on_no_edge_and_a_tie_between_edges_are_refused():
    for hinge in (Hinge(moved(POSE, (0.06, 0, 0)), POSE[:3, 1]), Hinge(POSE[:3, 3], POSE[:3, :3] @ (0.6, 0.8, 0))):
        with pytest.raises(FrameError, match="edge of the outline"):
            learn_edge(face(0.15, 0.22), hold(0.125, 0.1), hinge, 0.0)
    markerless = learn_edge(face(0.15, 0.22), None, Hinge(POSE[:3, 3], -POSE[:3, 1]), 0.0)
    with pytest.raises(FrameError, match="two edges"):
        placed(markerless, face(0.2, 0.2), hold(0.17, 0.17))


def test_a_task_of_format_1_opens_whole_and_saves_the_same(tmp_path):
    (tmp_path / "my book.yaml").write_text(RELEASED)
    task = load_task("my book", tmp_path)
    assert (task.frame.edge.below, task.tree[0].child, task.object.size) == (0.001, "3", (0.15, 0.23))
    save_task(task, tmp_path / "again.yaml")
    assert load_task(str(tmp_path / "again.yaml"), tmp_path / "elsewhere") == task


def test_a_saved_task_is_not_replaced_unasked(tmp_path):
    save_task(TASKS["book"], path := task_path("mine", tmp_path))
    with pytest.raises(InputError, match="exists already"):
        save_task(TASKS["door"], path)
    assert load_task("mine", tmp_path) == TASKS["book"]
    save_task(TASKS["door"], path, overwrite=True)
    with pytest.raises(InputError, match="it has mine"):
        load_task("yours", tmp_path)


@pytest.mark.parametrize("name", ["", "../book", "a/b", ".hidden", "x" * 65, "two\nlines"])
def test_a_name_cannot_leave_the_folder(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a task"):
        task_path(name, tmp_path)


@pytest.mark.parametrize(
    ("section", "values", "message"),
    [
        ("model", {"range": 150}, "radians or metres"),
        ("model", {"type": "prismatic", "range": 0.1}, "frame rule: axis"),
        ("frame", {"edge": None}, "edge or axis"),
        ("frame", {"edge": {"side": "far", "inward": 2}}, "inward"),
        ("object", {"nmae": "x"}, "unknown key"),
    ],
)
def test_an_edited_task_that_makes_no_sense_names_its_fault(tmp_path, section, values, message):
    fields = copy.deepcopy(BOOK)
    fields[section] |= values
    write_yaml(tmp_path / "book.yaml", fields)
    with pytest.raises(InputError, match=message):
        load_task("book", tmp_path)


def test_a_marker_says_what_kind_of_ridge_is_beside_it():
    assert [Grasp.of_number(number).ridge for number in (0, 19, 20, 34, 35)] == ["tab", "tab", "bar", "bar", "handle"]
    for ridge in ("tab", "bar", "handle"):
        grasp = Grasp(offset=0.06, height=0.03, thickness=0.012, ridge=ridge)
        assert Grasp.of_text(grasp.text(7)) == grasp
