from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from perception_core.arm.collision.cloud import obstacle_points
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Cylinder, Shape
from perception_core.errors import FrameError
from perception_core.pointcloud import decode_points

TURNED = (0.2, 0.4, 0.4, 0.8)
SHAPES = [
    Shape(position=(0.3, 0.2, 0.6), orientation=TURNED, box=(0.3, 0.02, 0.15)),
    Shape(position=(0.3, 0.2, 0.6), orientation=TURNED, cylinder=Cylinder(radius=0.06, length=0.3)),
    Shape(position=(0.3, 0.2, 0.6), sphere=0.1),
]


def surface(shape, count):
    rng = np.random.default_rng(0)
    points = rng.uniform(-1.5, 1.5, (count, 3))
    if shape.sphere:
        points *= shape.sphere / np.linalg.norm(points, axis=1, keepdims=True)
    else:
        across = np.hypot(*points.T[:2]) if shape.cylinder else abs(points[:, :2]).max(axis=1)
        points[:, :2] /= np.maximum(across, 1)[:, None]
        points = np.clip(points, -1, 1) * shape.half_size
    return points @ shape.matrix()[:3, :3].T + shape.position


def placed_spheres(model, positions):
    """Of the links that move, and of the tool."""
    frames = model.arm.chain.frames(positions)
    groups = [(body.joint, body.spheres) for body in model.arm.bodies[1:]]
    groups += [(-1, shape.enclosing_spheres()) for shape in (*model.cell.tool.shapes, *model.held)]
    return np.vstack([np.c_[s[:, :3] @ frames[j, :3, :3].T + frames[j, :3, 3], s[:, 3]] for j, s in groups])


@pytest.mark.parametrize("shape", SHAPES)
def test_enclosing_spheres_hold_the_whole_shape(shape):
    spheres = shape.enclosing_spheres()
    assert (cdist(surface(shape, 3000), spheres[:, :3]) - spheres[:, 3]).min(axis=1).max() < 1e-9


@pytest.mark.parametrize("shape", SHAPES)
def test_distances_to_shapes_and_clouds_match_brute_force(model, random_positions, shape):
    points, compared = surface(shape, 20_000), 0
    solid = CollisionModel(model.arm, model.cell.model_copy(update={"keep_out": {"it": shape}}))
    cloudy = CollisionModel(model.arm, model.cell, cloud=np.vstack([points, np.full(3, np.nan)]))
    for positions in random_positions(250):
        found = solid.clearance(positions)
        if found.other == "keep-out zone 'it'" and found.distance > 0:
            spheres, compared = placed_spheres(model, positions), compared + 1
            expected = (cdist(points, spheres[:, :3]) - spheres[:, 3]).min()
            assert found.distance == pytest.approx(expected, abs=1e-3)
            assert cloudy.clearance(positions) == (pytest.approx(expected - 0.01), found.part, "the point cloud")
    assert compared


def test_each_kind_of_contact_is_found_and_named(model, random_positions):
    contacts = [model.clearance(positions) for positions in random_positions(3000)]
    touched = {contact.other for contact in contacts if contact.distance < 0}
    assert {"obstacle 'post'", "keep-out zone 'operator'", "the workspace's edge"} <= touched
    assert model.arm.bodies[1].name in touched


def test_a_segment_called_clear_is_clear_everywhere(model, random_positions):
    wire = Shape(position=(0.3, 0, 0.6), box=(0.001, 1.0, 0.001))
    model = CollisionModel(model.arm, model.cell.model_copy(update={"obstacles": {"wire": wire}}))
    verdicts = set()
    for start, end in zip(random_positions(300), random_positions(300), strict=True):
        end = start + (end - start) / 3
        clear, least = model.segment_is_clear(start, end, 0.002), model.clearance(np.linspace(start, end, 400)).distance
        assert least >= 0.002 if clear else least < 0.004
        verdicts.add(clear)
    assert verdicts == {True, False}
    assert not model.segment_is_clear(model.arm.profile.home, np.full(7, np.nan), 0.002)


def test_the_arm_and_what_it_holds_leave_a_cloud(model, home):
    held = Shape(position=(0, 0, 0.25), sphere=0.05)
    holding, flange = CollisionModel(model.arm, model.cell, [held]), model.arm.chain.tip(home)
    spheres = placed_spheres(model, home)
    on_arm = spheres[:, :3] + spheres[:, 3:] * (0, 0, 1)
    on_load = [(flange @ (0, 0, 0.3, 1))[:3]]
    others = [(0.4, -0.5, 0.3), (0.4, -0.5, 0.3), (0.4, 0.5, 0.001), (3, 0, 0.5), (np.nan, 0, 0), (np.inf, 0, 0.5)]
    cloud = np.vstack([on_arm, on_load, others])
    np.testing.assert_array_equal(obstacle_points(holding, cloud, home), [others[0]])
    assert len(obstacle_points(model, cloud, home)) == 2


@pytest.mark.parametrize("order", "<>")
def test_a_padded_point_cloud_decodes(order):
    points = np.arange(18.0).reshape(2, 3, 3)
    rows = np.full((2, 16), np.nan, f"{order}f4")
    rows[:, :15].reshape(2, 3, 5)[..., 1:4] = points
    fields = [SimpleNamespace(name=axis, offset=4 + 4 * index, datatype=7) for index, axis in enumerate("xyz")]
    cloud = SimpleNamespace(fields=fields, height=2, width=3, point_step=20, row_step=64, is_bigendian=order == ">")
    cloud.data = rows.tobytes()
    np.testing.assert_array_equal(decode_points(cloud), points.reshape(-1, 3))
    cloud.data = cloud.data[:100]
    with pytest.raises(FrameError, match="too few"):
        decode_points(cloud)
