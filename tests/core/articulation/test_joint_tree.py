import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.articulation.joints.tracks import Track
from perception_core.articulation.joints.tree import fit_tree
from perception_core.errors import InputError


def cabinet(poses):
    """A door with a badge on it and a flap hinged to it, and two parallel drawers."""
    random, time = np.random.default_rng(0), np.linspace(0, 1, 150)
    door = Rotation.from_rotvec(np.outer(1.4 * time, [0, 0, 1]))
    flap = Rotation.from_rotvec(np.outer(np.sin(5 * time), [1, 0, 0]))
    still = Rotation.identity(len(time))
    parts = {
        "flap": (door.apply(np.add([0.3, 0, 0.3], flap.apply([0, 0, 0.2]))), door * flap),
        "door": (door.apply([0.5, 0, 0]), door),
        "upper": (np.array([1, 0, 0]) + np.outer(np.clip(2 * time, 0, 1), [0, 0.4, 0]), still),
        "lower": (np.array([1, 0, -0.3]) + np.outer(np.clip(2 * time - 1, 0, 1), [0, 0.4, 0]), still),
        "badge": (door.apply([0.35, 0, -0.1]), door),
    }
    tracks = {}
    for name, (positions, rotations) in parts.items():
        positions = positions + random.normal(0, 0.001, positions.shape)
        positions[random.random(len(time)) < 0.05] = np.nan
        quaternions = (Rotation.from_rotvec(random.normal(0, 0.01, positions.shape)) * rotations).as_quat()
        tracks[name] = Track(positions, quaternions if poses else None)
    return tracks


@pytest.mark.parametrize("poses", [False, True])
def test_finds_chains_siblings_and_parts_of_one_body(poses):
    edges = {edge.child: edge for edge in fit_tree(cabinet(poses))}
    found = {child: (edge.parent, edge.fit.model) for child, edge in edges.items()}
    hinged, fixed = ("door", "badge") if found["door"][0] == "world" else ("badge", "door")
    assert found[hinged] == ("world", "revolute")
    assert found[fixed] == (hinged, "rigid")
    assert found["upper"] == found["lower"] == ("world", "prismatic")
    assert found["flap"] in [("door", "revolute"), ("badge", "revolute")]
    assert edges["flap"].fit.radius == pytest.approx(0.2, abs=0.005)
    assert np.abs(edges["flap"].fit.axis) == pytest.approx([1, 0, 0], abs=0.03)


@pytest.mark.parametrize(
    ("tracks", "cause"),
    [
        ({"a": Track(np.zeros((5, 3))), "b": Track(np.zeros((6, 3)))}, "a has 5, b has 6"),
        ({"world": Track(np.zeros((5, 3)))}, "rename"),
        ({"a": Track(np.full((5, 3), np.nan))}, "a: a joint needs at least 3"),
    ],
)
def test_refuses_tracks_that_make_no_tree(tracks, cause):
    with pytest.raises(InputError, match=cause):
        fit_tree(tracks)
