import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception.benchmarks.articulation.tracks import MODELS, OUTLIERS, synthetic_track, with_outliers
from perception_core.articulation.joints.fit import fit_joint
from perception_core.articulation.joints.tracks import read_track
from perception_core.errors import InputError
from perception_core.files import read_csv


@pytest.fixture
def random():
    return np.random.default_rng(7)


def fitted(track, poses):
    return fit_joint(track.positions, track.orientations if poses else None)


both_kinds = pytest.mark.parametrize("poses", [False, True], ids=["positions", "poses"])


@both_kinds
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "conditions",
    [{}, {"noise": 0, "turn_noise": 0}, {"memory": 0.9}, {"rest": 0.6, "count": 300}, {"returns": True}],
    ids=["plain", "exact", "correlated", "resting", "there-and-back"],
)
def test_names_the_model(model, poses, conditions, random):
    fit = fitted(synthetic_track(model, random, **conditions), poses)
    assert fit.model == model == min(fit.bic, key=fit.bic.get)
    assert not fit.too_short or (model == "rigid" and "memory" in conditions)
    assert fit.inliers.mean() > 0.9


@both_kinds
@pytest.mark.parametrize("kind", OUTLIERS)
def test_outliers_leave_the_hinge_in_place(kind, poses, random):
    track = synthetic_track("revolute", random, count=140)
    positions, orientations = with_outliers(track.positions, track.orientations if poses else None, kind, random)
    fit, genuine = fit_joint(positions, orientations), np.isin(positions[:, 0], track.positions[:, 0])
    assert fit.center == pytest.approx(track.center, abs=0.005)
    assert fit.span == pytest.approx(1.5, abs=0.05)
    assert fit.inliers[genuine].mean() > 0.95
    assert fit.inliers[~genuine].mean() < 0.15


@both_kinds
@pytest.mark.parametrize("degrees", [30, 200, 360, 720])
def test_exact_arcs_are_exact_and_unwrapped(degrees, poses):
    angles = -np.radians(np.linspace(0, degrees, 81))
    positions = np.column_stack([1 + 0.3 * np.cos(angles), 0.3 * np.sin(angles), 0 * angles + 2]).round(9)
    fit = fit_joint(positions, Rotation.from_rotvec(np.outer(angles, [0, 0, 1])).as_quat() if poses else None)
    assert fit.axis == pytest.approx([0, 0, -1], abs=1e-6)
    assert fit.center == pytest.approx([1, 0, 2], abs=1e-6)
    assert fit.radius == pytest.approx(0.3, abs=1e-6)
    assert fit.values == pytest.approx(-angles, abs=1e-5)


def test_a_slide_starts_at_its_first_position_and_travels_forwards(random):
    track = synthetic_track("prismatic", random, returns=True, count=101)
    fit = fit_joint(track.positions)
    assert fit.axis == pytest.approx(track.axis, abs=0.005)
    assert fit.center == pytest.approx(track.center, abs=0.006)
    assert fit.values[[0, 50, -1]] == pytest.approx([0, 0.6, 0], abs=0.01)


def test_a_knob_turns_without_moving(random):
    track = synthetic_track("revolute", random, radius=0)
    fit = fitted(track, poses=True)
    assert (fit.model, fit.too_short) == ("revolute", False)
    assert fit.radius < 0.002
    assert fit.axis == pytest.approx(track.axis, abs=0.02)
    assert fitted(track, poses=False).model == "rigid"


def test_a_screw_is_free(random):
    track = synthetic_track("prismatic", random)
    turned = Rotation.from_rotvec(np.outer(np.linspace(0, 2, 100), track.axis)) * Rotation.from_quat(track.orientations)
    assert fit_joint(track.positions, turned.as_quat()).model == "free"


@pytest.mark.parametrize("model", ["rigid", "prismatic", "revolute"])
@pytest.mark.parametrize("flipped", [slice(0, None, 4), slice(40, 65)], ids=["scattered", "in-a-row"])
def test_marker_flips_and_quaternion_signs_do_no_harm(model, flipped, random):
    track = synthetic_track(model, random)
    quaternions = track.orientations * random.choice([-1, 1], (100, 1))
    quaternions[flipped] = (Rotation.from_quat(quaternions[flipped]) * Rotation.from_euler("x", 0.7)).as_quat()
    fit = fit_joint(track.positions, quaternions)
    assert fit.model == model
    assert not fit.inliers[flipped].any()
    assert fit.center == pytest.approx(track.center, abs=0.006)


def test_orientations_that_lag_do_not_pull_the_hinge(random):
    track = synthetic_track("revolute", random, noise=0.001, turn_noise=0.005)
    lag = Rotation.from_rotvec(np.outer(np.linspace(0, -0.12, 100), track.axis))
    fit = fit_joint(track.positions, (lag * Rotation.from_quat(track.orientations)).as_quat())
    assert fit.radius == pytest.approx(track.radius, abs=0.004)


def test_placeholder_orientations_are_ignored(random):
    assert fit_joint(synthetic_track("revolute", random).positions, np.tile([0, 0, 0, 1], (100, 1))).model == "revolute"


def test_a_free_path_follows_the_truth():
    noisy, exact = (
        synthetic_track("free", np.random.default_rng(1), count, noise=noise)
        for count, noise in [(200, 0.003), (4000, 0)]
    )
    path = fit_joint(noisy.positions).path
    assert np.linalg.norm(path[:, None] - exact.positions, axis=2).min(axis=1).mean() < 0.002
    assert path[[0, -1]] == pytest.approx(exact.positions[[0, -1]], abs=0.01)


@both_kinds
@pytest.mark.parametrize(
    ("model", "count", "memory"), [("revolute", 25, 0), ("revolute", 150, 0.8), ("prismatic", 80, 0.5)]
)
def test_reported_deviations_match_the_errors(model, count, memory, poses, random):
    scores = []
    for _ in range(60):
        radius, turn = random.uniform(0.15, 0.4), np.radians(random.uniform(50, 170))
        track = synthetic_track(model, random, count, radius, turn, memory=memory)
        if (fit := fitted(track, poses)).model != model:
            continue
        miss = fit.center - track.center
        miss -= track.axis * (miss @ track.axis) * (model == "prismatic")
        scores.append([np.linalg.norm(fit.axis - track.axis) / fit.axis_sd, np.linalg.norm(miss) / fit.center_sd])
        if fit.radius:
            scores[-1].append((fit.radius - radius) / fit.radius_sd)
    assert len(scores) >= 57
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx(1.05, abs=0.35)


@pytest.mark.parametrize("degrees", [2, 5])
def test_a_short_motion_says_so(degrees, random):
    fit = fit_joint(synthetic_track("revolute", random, radius=0.3, turn=np.radians(degrees)).positions)
    assert fit.too_short
    assert "too short" in fit.note


def test_three_points_are_fitted_but_tell_nothing_and_two_are_refused():
    assert fit_joint([[0, 0, 0], [0.1, 0.02, 0], [0.2, 0, 0]]).too_short
    with pytest.raises(InputError, match="at least 3 points, but the track has 2"):
        fit_joint([[0, 0, 0], [np.nan, 0, 0], [1, 0, 0]])
    with pytest.raises(InputError, match="shape"):
        fit_joint(np.zeros((5, 2)))


def test_one_repeated_reading_is_rigid_even_among_strays(random):
    still = np.tile([0.1, 0.2, 0.3], (70, 1))
    for positions in still, with_outliers(still, None, "box", random)[0]:
        fit = fit_joint(positions)
        assert (fit.model, fit.too_short, fit.inliers.sum()) == ("rigid", False, 70)
        assert fit.center == pytest.approx(still[0])


def test_gaps_keep_their_rows_and_the_fit_repeats(random):
    track = synthetic_track("revolute", random, turn=4)
    track.positions[30:55] = np.nan
    fit = fitted(track, poses=True)
    assert np.array_equal(np.isnan(fit.values), np.isnan(track.positions[:, 0]))
    assert not fit.inliers[30:55].any()
    assert fit.values[-1] == pytest.approx(4, abs=0.03)
    assert np.array_equal(fit.center, fitted(track, poses=True).center)


def test_real_tracks(shared_data):
    folder = shared_data / "articulation" / "tracks"
    wrong = []
    for row in read_csv(folder / "labels.csv", ["file", "joint_type", "origin"]):
        track = read_track(folder / row["file"])
        expected = (
            [row["joint_type"]] if row["joint_type"] else ["free"] if row["origin"] == "synthetic" else MODELS[1:3]
        )
        if fit_joint(track.positions, track.orientations).model not in expected:
            wrong.append(row["file"])
    assert wrong == []


def test_a_slight_but_smooth_departure_is_free(random):
    """A garage door: a quarter turn, then a straight rail."""
    travel = np.linspace(0, 3, 200)
    turn = np.minimum(travel, np.pi / 2)
    path = 0.3 * np.column_stack([np.sin(turn), travel - turn - np.cos(turn), 0 * turn])
    assert fit_joint(path + random.normal(0, 0.002, path.shape)).model == "free"
