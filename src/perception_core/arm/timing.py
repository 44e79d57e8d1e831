"""Time a path within an arm's limits, by Ruckig on the path's one parameter.

Ruckig is used from state to state only: given waypoints, it would call a cloud service.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import ruckig
from scipy.interpolate import CubicSpline, PPoly

from perception_core.arm.profile import Arm
from perception_core.arm.trajectory import Trajectory
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

LEAD = 0.15
"""Every trajectory's first point is this late, which gives it time to reach the controller."""
POINT_PERIOD = 0.04

Limits = tuple[float, float, float]

# The controller's quintics overshoot the sampled motion a little, so timing leaves some of each limit unused.
LIMIT_SHARE = 0.8
TIME_TO_FULL_ACCELERATION = 0.12
_FEWEST_POINTS = 12
_NO_MOTION = 1e-9


def path_limits(path: PPoly, arm: Arm, at_most: tuple[float, float] = (np.inf, np.inf)) -> Limits:
    """The parameter's rate, acceleration and jerk that keep every joint within its own limits all along the path."""
    samples = np.linspace(path.x[0], path.x[-1], 10 * len(path.x))
    slope, curvature, twist = (np.abs(path(samples, order)).max(axis=0) + 1e-12 for order in (1, 2, 3))
    velocity, acceleration, jerk = LIMIT_SHARE * arm.limits
    bounds = (velocity / slope, np.sqrt(0.3 * acceleration / curvature), np.cbrt(0.2 * jerk / twist))
    rate = min(at_most[0], np.min(bounds))
    gain = min(at_most[1], np.min([(acceleration - curvature * rate**2) / slope, 0.1 * jerk / (curvature * rate)]))
    return float(rate), float(gain), float(min(gain / TIME_TO_FULL_ACCELERATION, 0.5 * (jerk / slope).min()))


def time_parameter(state: Floats, goal: float, limits: Limits) -> ruckig.Trajectory:
    """From a position, rate and acceleration to rest at `goal`."""
    problem = ruckig.InputParameter(1)
    problem.current_position, problem.current_velocity, problem.current_acceleration = state[:, None].tolist()
    problem.target_position = [goal]
    problem.max_velocity, problem.max_acceleration, problem.max_jerk = ([limit] for limit in limits)
    return calculate(problem)


def calculate(problem: ruckig.InputParameter) -> ruckig.Trajectory:
    timed = ruckig.Trajectory(problem.degrees_of_freedom)
    if (result := ruckig.Ruckig(problem.degrees_of_freedom).calculate(problem, timed)) != ruckig.Result.Working:
        raise SkillError(Code.INTERNAL_ERROR, f"the motion could not be timed: {result}")
    return timed


def along(path: PPoly, times: Floats, states: Floats) -> Trajectory:
    """`states` (m, 3) holds the parameter's position, rate and acceleration at each time."""
    position, slope, curvature = (path(states[:, 0], order) for order in range(3))
    rate, gain = states[:, 1:2], states[:, 2:]
    return Trajectory(times, position, slope * rate, slope * gain + curvature * rate**2)


def standing_still(positions: Floats) -> Trajectory:
    rest = np.zeros((2, len(positions)))
    return Trajectory(np.array([0, LEAD]), positions + rest, rest, rest)


def time_paths(paths: Sequence[PPoly], arm: Arm, max_rate: float = np.inf, max_gain: float = np.inf) -> Trajectory:
    """Follow each path in turn, from rest to rest. The bounds are on the speed and acceleration of its parameter."""
    if not max_rate > 0:
        raise InputError("the speed must be positive")
    whole = standing_still(paths[0](paths[0].x[0]))
    for path in paths:
        if np.ptp(path(path.x), axis=0).max() > _NO_MOTION:
            whole = whole.then(_rest_to_rest(path, arm, (max_rate, max_gain)))
    return whole


def time_waypoints(waypoints: Floats, arm: Arm) -> Trajectory:
    """Straight in joint space, with a stop at each waypoint: rounding a corner would leave the checked path."""
    return time_paths([CubicSpline([0, 1], [start, end]) for start, end in pairwise(waypoints)], arm)


def _rest_to_rest(path: PPoly, arm: Arm, at_most: tuple[float, float]) -> Trajectory:
    timed = time_parameter(np.array([path.x[0], 0, 0]), path.x[-1], path_limits(path, arm, at_most))
    times = np.linspace(0, timed.duration, max(_FEWEST_POINTS, round(timed.duration / POINT_PERIOD)))
    states = np.array([timed.at_time(time) for time in times])[..., 0]
    states[-1] = path.x[-1], 0, 0
    trajectory = along(path, times, states)
    # One stretch of time mends whatever the samples still exceed, such as an FR3's lower speed near its stops.
    dense, spline = np.linspace(0, timed.duration, 8 * len(times)), trajectory.spline()
    velocities = spline(dense, 1)
    loads = [np.abs(spline(dense, order)) / arm.limits[order - 1] for order in (1, 2, 3)]
    loads[0] = np.maximum(loads[0], np.abs(velocities) / np.maximum(arm.top_speed(spline(dense), velocities), 0.01))
    stretch = max(1.0, *((load.max() / 0.9) ** (1 / order) for order, load in enumerate(loads, 1)))
    return along(path, times * stretch, states / stretch ** np.arange(3))
