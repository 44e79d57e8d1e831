import pickle

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from perception_core.arm import vectors as v
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.ik import collision_terms, terms
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.arm.ik.term import make_term, set_row
from perception_core.errors import InputError
from perception_core.geometry import pose_distance, transform

TOOL = transform((0.02, -0.01, 0.12), Rotation.from_rotvec((0.3, -0.2, 0.5)))
POINT, UP, TARGET = (0.01, 0.03, 0.1), (0, 0, 1), (0.4, -0.1, 0.3)


def distance(tool_point, centre, radius):
    """The example of a new term in docs/arm.md."""
    return make_term("distance", _distance, (tool_point, centre, radius), rows=1, size=7)


def _distance(data, arm, out):
    point = v.moved(arm.frames[-1], v.read(data, 0))
    offset = v.minus(point, v.read(data, 3))
    set_row(out, 0, v.length(offset) - data[6], arm, point, v.direction(offset), v.ZERO)


def cluttered(model):
    cloud = np.random.default_rng(0).uniform((-0.6, -0.6, 0.2), (0.6, 0.6, 0.9), (40, 3))
    cell = model.cell.model_copy(update={"keep_out": {"ball": Shape(position=(0, 0.4, 0.6), sphere=0.1)}})
    return CollisionModel(model.arm, cell, [Shape(position=(0, 0, 0.2), sphere=0.05)], cloud)


TERMS = {
    "pose": lambda model: terms.pose(transform(TARGET, Rotation.from_rotvec((1, 2, -0.5))), TOOL),
    "point": lambda model: terms.point(POINT, TARGET),
    "axis": lambda model: terms.axis((1, 2, 3), UP),
    "plane": lambda model: terms.plane(POINT, TARGET, (1, 0, 2)),
    "half-space": lambda model: terms.half_space(POINT, TARGET, (1, 0, 2)),
    "gaze": lambda model: terms.gaze(POINT, UP, TARGET),
    "posture": lambda model: terms.posture(model.arm.chain, model.arm.profile.home),
    "joint limits": lambda model: terms.joint_limits(model.arm.chain, 0.3),
    "clearance": lambda model: collision_terms.clearance(cluttered(model), 0.1),
    "self-collision": lambda model: collision_terms.self_collision(cluttered(model), 0.2),
    "distance": lambda model: distance(POINT, TARGET, 0.1),
}


@pytest.mark.parametrize("name", TERMS)
def test_derivatives_match_finite_differences(model, random_positions, name):
    solver, term = Solver(model.arm.chain), [TERMS[name](model)]
    for positions in random_positions(20):
        ahead, behind = (
            [solver.residuals(term, positions + step).values for step in sign * np.eye(7)] for sign in (1e-6, -1e-6)
        )
        jacobian = solver.residuals(term, positions).jacobian
        np.testing.assert_allclose(jacobian, np.subtract(ahead, behind).T / 2e-6, atol=1e-5)
    assert jacobian.any()


@pytest.mark.parametrize("angle", [0, 1e-9, 1, np.pi - 1e-4, np.pi])
def test_the_pose_residual_is_the_rotation_vector(arm, home, angle):
    target = arm.chain.tip(home)
    axis = np.array([2, -1, 2]) / 3
    target[:3, :3] = Rotation.from_rotvec(-angle * axis).as_matrix() @ target[:3, :3]
    turn = Solver(arm.chain).residuals([terms.pose(target)], home).values[3:]
    np.testing.assert_allclose(abs(turn), angle * abs(axis), atol=1e-6)


def test_solves_reachable_poses_repeatably(arm, home, random_positions):
    chain, solver = arm.chain, Solver(arm.chain)
    for target in chain.tip(random_positions(300)) @ TOOL:
        found = solver.solve([terms.pose(target, TOOL)], home).positions
        assert (pose_distance(chain.tip(found) @ TOOL, target) < 2e-5).all()
        assert ((chain.lower + 0.019 < found) & (found < chain.upper - 0.019)).all()
        assert (abs(found - home)[chain.continuous] <= np.pi).all()
        np.testing.assert_array_equal(Solver(chain).solve([terms.pose(target, TOOL)], home).positions, found)


def test_no_small_change_lowers_the_cost_of_an_answer(arm, home):
    chain, solver = arm.chain, Solver(arm.chain, margin=0)
    constraints = [terms.point(POINT, TARGET), terms.half_space((0.1, 0, 0), (0, 0, 0.42), UP)]
    found = solver.solve([*constraints, terms.posture(chain, home)], home)
    polished = minimize(
        lambda q: np.sum((q - home) ** 2),
        found.positions,
        method="SLSQP",
        bounds=list(zip(chain.lower, chain.upper, strict=True)),
        constraints=[
            {"type": "eq", "fun": lambda q: solver.residuals(constraints, q).values[:3]},
            {"type": "ineq", "fun": lambda q: -solver.residuals(constraints, q).values[3:]},
        ],
    )
    assert found.cost == pytest.approx(polished.fun, rel=1e-3)
    assert (chain.tip(found.positions) @ (0.1, 0, 0, 1))[2] > 0.42 - 1e-5


def test_terms_combine(arm, home):
    wanted = [terms.gaze(POINT, UP, TARGET), distance(POINT, TARGET, 0.25), terms.plane(POINT, (0, 0, 0.5), UP)]
    flange = arm.chain.tip(Solver(arm.chain).solve([*wanted, terms.joint_limits(arm.chain, 0.4)], home).positions)
    eye = (flange @ (*POINT, 1))[:3]
    np.testing.assert_allclose(eye + 0.25 * flange[:3, 2], TARGET, atol=1e-4)
    assert eye[2] == pytest.approx(0.5, abs=1e-5)


def test_the_elbow_moves_out_of_a_point_cloud(model, home):
    arm, solver = model.arm, Solver(model.arm.chain)
    elbow = arm.chain.frames(home)[3, :3, 3]
    crowded = CollisionModel(arm, model.cell, cloud=elbow + np.random.default_rng(0).normal(0, 0.005, (200, 3)))
    assert crowded.clearance(home).distance < 0
    free = [collision_terms.clearance(crowded, 0.01), collision_terms.self_collision(crowded, 0.01)]
    found = solver.solve([terms.pose(arm.chain.tip(home)), *free, terms.posture(arm.chain, home)], home).positions
    assert crowded.clearance(found).distance > 0.0099


def test_a_failure_names_the_term_and_its_shortfall(arm, home):
    with pytest.raises(IkError, match=r"half-space term \(number 2\)") as failure:
        Solver(arm.chain).solve([terms.posture(arm.chain, home), terms.half_space((0, 0, 0), (0, 0, 2), UP)], home)
    assert failure.value.shortfall == pytest.approx(2 - arm.chain.tip(failure.value.nearest)[2, 3])
    assert 0.8 < failure.value.shortfall < 0.9


def test_bad_terms_are_refused(arm, home):
    solver = Solver(arm.chain)
    for attempt in (
        lambda: solver.solve([], home),
        lambda: solver.solve([terms.point(POINT, (np.nan, 0, 0))], home),
        lambda: solver.solve([terms.posture(arm.chain, home * np.nan)], home),
        lambda: solver.solve([terms.point(POINT, TARGET)], home * np.nan),
        lambda: solver.solve([make_term("other", _distance, (np.ones(7),), 1, joints=6)], home),
        lambda: terms.point(POINT, (1, 2)),
        lambda: terms.axis((0, 0, 0), UP),
        lambda: terms.point(POINT, TARGET, weight=-1),
    ):
        with pytest.raises(InputError):
            attempt()


def test_a_term_cannot_be_sent_to_another_process():
    with pytest.raises(TypeError, match="address in this process"):
        pickle.dumps(terms.point(POINT, TARGET))
