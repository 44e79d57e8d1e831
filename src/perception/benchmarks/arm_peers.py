"""Other libraries' kinematics, IK and collision checking, on our URDFs. They come with the `bench` extra."""

from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import coal
import numpy as np
import pinocchio
import pytracik
from pydrake.multibody.inverse_kinematics import InverseKinematics
from pydrake.multibody.parsing import Parser
from pydrake.multibody.plant import MultibodyPlant
from pydrake.solvers import SnoptSolver
from scipy.spatial.transform import Rotation

from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.profile import SphereFile, load_profile
from perception_core.catalogue import find_profile
from perception_core.config import load_config
from perception_core.geometry import Floats

Job = Callable[[], Floats | None]
"""One prepared problem. Calling it solves it, and that is what is timed."""


def _urdf(robot: str) -> Path:
    return find_profile("robot", robot).parent / str(load_profile(robot).urdf)


class PinocchioArm:
    def __init__(self, robot: str) -> None:
        self.robot, self.model = robot, pinocchio.buildModelFromUrdf(str(_urdf(robot)))
        self.data, self.flange = self.model.createData(), self.model.getFrameId(load_profile(robot).flange_link)

    def configuration(self, positions: Floats) -> Floats:
        """Pinocchio stores a continuous joint as a cosine and a sine."""
        return np.asarray(pinocchio.integrate(self.model, pinocchio.neutral(self.model), positions))

    def tip(self, positions: Floats) -> Floats:
        pinocchio.framesForwardKinematics(self.model, self.data, self.configuration(positions))
        return np.asarray(self.data.oMf[self.flange].homogeneous)


class CoalChecker:
    """The links' spheres placed by Pinocchio, against the true shapes of the tool, its load and the obstacles."""

    def __init__(self, arm: PinocchioArm, scene: CollisionModel) -> None:
        self._arm, self._geometry = arm, pinocchio.GeometryModel()
        path = find_profile("robot", arm.robot).parent / load_profile(arm.robot).spheres
        parts = []
        for link, spheres in load_config(SphereFile, path).links.items():
            frame = arm.model.frames[arm.model.getFrameId(link)]
            shapes = [Shape(position=(x, y, z), sphere=radius) for x, y, z, radius in spheres]
            parts += [(frame.parentJoint, self._add(shape, frame)) for shape in shapes]
        flange = arm.model.frames[arm.flange]
        parts += [
            (flange.parentJoint + 1, self._add(shape, flange)) for shape in (*scene.cell.tool.shapes, *scene.held)
        ]
        table = Shape(position=(0, 0, scene.cell.table_height - 0.5), box=(5, 5, 1))
        obstacles = [self._add(shape, arm.model.frames[0]) for shape in (table, *scene.cell.obstacles.values())]
        pairs = [(a, b) for (first, a), (second, b) in combinations(parts, 2) if abs(second - first) >= 3]
        for pair in pairs + [(part, obstacle) for joint, part in parts if joint for obstacle in obstacles]:
            self._geometry.addCollisionPair(pinocchio.CollisionPair(*pair))
        self._state = pinocchio.GeometryData(self._geometry)

    def collides(self, positions: Floats) -> bool:
        arm = self._arm
        return bool(
            pinocchio.computeCollisions(
                arm.model, arm.data, self._geometry, self._state, arm.configuration(positions), True
            )
        )

    def _add(self, shape: Shape, frame: pinocchio.Frame) -> int:
        if shape.cylinder:
            solid = coal.Cylinder(shape.cylinder.radius, shape.cylinder.length)
        else:
            solid = coal.Box(*shape.box) if shape.box else coal.Sphere(shape.sphere)
        placement = frame.placement * pinocchio.SE3(shape.matrix())
        name = str(self._geometry.ngeoms)
        return int(
            self._geometry.addGeometryObject(pinocchio.GeometryObject(name, frame.parentJoint, placement, solid))
        )


class TracIk:
    """With its defaults: the Speed mode, two threads and 5 ms."""

    def __init__(self, robot: str, tolerance: float) -> None:
        profile = load_profile(robot)
        description, mode = _urdf(robot).read_text(), pytracik.SolveType.Speed
        self._solver = pytracik.TRAC_IK(profile.base_link, profile.flange_link, description, 0.005, tolerance, mode)

    def job(self, target: Floats, start: Floats) -> Job:
        numbers = (*target[:3, 3].tolist(), *Rotation.from_matrix(target[:3, :3]).as_quat().tolist())

        def solve() -> Floats | None:
            answer = pytracik.ik(self._solver, start, *numbers)
            return answer[1:] if answer[0] >= 0 else None

        return solve


class DrakeIk:
    def __init__(self, robot: str, tolerance: float) -> None:
        self._profile, self._tolerance, self._plant = load_profile(robot), tolerance, MultibodyPlant(0.0)
        Parser(self._plant).AddModels(str(_urdf(robot)))
        self._plant.WeldFrames(self._plant.world_frame(), self._plant.GetFrameByName(self._profile.base_link))
        self._plant.Finalize()
        self._solver = SnoptSolver()

    def job(self, tool_point: Floats, tool_axis: Floats, point: Floats, axis: Floats, start: Floats) -> Job:
        flange, world = self._plant.GetFrameByName(self._profile.flange_link), self._plant.world_frame()
        problem, slack = InverseKinematics(self._plant), self._tolerance
        problem.AddPositionConstraint(flange, tool_point, world, point - slack, point + slack)
        problem.AddAngleBetweenVectorsConstraint(flange, tool_axis, world, axis, 0, 100 * slack)
        problem.get_mutable_prog().AddQuadraticErrorCost(np.eye(len(start)), start, problem.q())

        def solve() -> Floats | None:
            result = self._solver.Solve(problem.prog(), start, None)
            return np.asarray(result.GetSolution(problem.q())) if result.is_success() else None

        return solve
