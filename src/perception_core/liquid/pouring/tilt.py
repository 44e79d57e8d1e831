"""The pouring motion: one joint path, indexed by tilt, and its timing."""

from dataclasses import dataclass

import numpy as np
import ruckig
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from perception_core.arm.cartesian import follow
from perception_core.arm.profile import Arm
from perception_core.arm.timing import LEAD, POINT_PERIOD, along, path_limits, time_parameter
from perception_core.arm.trajectory import Trajectory
from perception_core.geometry import Floats, transform
from perception_core.liquid.pouring.source import MAX_TILT, Source
from perception_core.outcome import Code, SkillError

# Rate and acceleration gentle enough not to slosh, on an arm that could go faster.
_FASTEST = (0.8, 3.0)
_SLOWEST_USEFUL_RATE = 0.1


@dataclass(frozen=True)
class TiltProfile:
    """Tilt against time. Each piece is a Ruckig trajectory and how long it is followed."""

    start: float
    pieces: tuple[tuple[ruckig.Trajectory, float], ...] = ()

    @property
    def end(self) -> float:
        return self.start + sum(seconds for _, seconds in self.pieces)

    def at(self, time: float) -> Floats:
        """Tilt, rate and acceleration. After the end the source is upright, at rest."""
        time = max(time - self.start, 0.0)
        for piece, seconds in self.pieces:
            if time < seconds:
                return np.ravel(piece.at_time(time))
            time -= seconds
        return np.zeros(3)


class Tilter:
    """Makes tilt commands that all end with the source upright, so a node that dies mid-pour leaves it upright.

    The source turns about its lip. The lip sinks as it does, just so far that the source's lowest edge stays at its
    starting height: the stream gets shorter, and the source never comes nearer the cup's rim than it began.
    """

    def __init__(self, arm: Arm, source: Source, start: Floats) -> None:
        flange_T_lip = source.lip.matrix()
        base_T_lip = arm.chain.tip(start) @ flange_T_lip

        def lip_pose(share: float) -> Floats:
            tilt = share * MAX_TILT
            return base_T_lip @ transform((0, 0, source.depth * (np.cos(tilt) - 1)), Rotation.from_euler("y", tilt))

        try:
            by_share = follow(arm.chain, lip_pose, start, flange_T_lip)
        except SkillError as error:
            raise SkillError(error.code, f"the source cannot be tilted to 90 degrees from here: {error}") from error
        self._path = CubicSpline(by_share.x * MAX_TILT, by_share(by_share.x))
        self._limits = path_limits(self._path, arm, _FASTEST)
        if self.max_rate < _SLOWEST_USEFUL_RATE:
            raise SkillError(
                Code.UNREACHABLE,
                f"the source could tilt back at only {self.max_rate:.2f} rad/s, too slowly to stop a pour; "
                "start further from a singularity or joint limit, or raise speed_scale",
            )
        self._profile = TiltProfile(0.0)
        self._before = self._profile

    @property
    def max_rate(self) -> float:
        return self._limits[0]

    def tilt(self, now: float) -> float:
        return float(self._state(now)[0])

    def whole_sweep(self) -> Trajectory:
        """From upright to the full tilt and back: every pose that a pour can reach."""
        out = self._piece(np.zeros(3), MAX_TILT, self.max_rate)
        return self._trajectory(0.0, np.zeros(3), self._ending_upright(LEAD, out, out.duration))

    def command(self, now: float, rate: float, seconds: float) -> Trajectory:
        """Tilt at `rate` (rad/s, either sign) for `seconds`, then go back upright."""
        speed = float(np.clip(abs(rate), 1e-4, self.max_rate))
        piece = self._piece(self._state(now + LEAD), MAX_TILT if rate > 0 else 0.0, speed)
        return self._replace(now, self._ending_upright(now + LEAD, piece, seconds))

    def go_to(self, now: float, tilt: float, seconds: float) -> Trajectory:
        """Make for `tilt` at full speed and stay there; after `seconds`, go back upright."""
        piece = self._piece(self._state(now + LEAD), tilt, self.max_rate)
        return self._replace(now, self._ending_upright(now + LEAD, piece, seconds))

    def go_upright(self, now: float) -> Trajectory:
        return self.go_to(now, 0.0, 0.0)

    def retreat(self, now: float, tilt: float, period: float) -> Floats:
        """The tilts, `period` apart, through which `go_to` would pass once it takes effect."""
        back = self._piece(self._state(now + LEAD), tilt, self.max_rate)
        return np.array([back.at_time(time)[0][0] for time in np.arange(period, back.duration + period, period)])

    def _state(self, time: float) -> Floats:
        return (self._profile if time >= self._profile.start else self._before).at(time)

    def _replace(self, now: float, profile: TiltProfile) -> Trajectory:
        trajectory = self._trajectory(now, self._state(now), profile)
        self._before, self._profile = self._profile, profile
        return trajectory

    def _ending_upright(self, start: float, piece: ruckig.Trajectory, seconds: float) -> TiltProfile:
        back = self._piece(np.ravel(piece.at_time(seconds)), 0.0, self.max_rate)
        return TiltProfile(start, ((piece, seconds), (back, back.duration)))

    def _piece(self, state: Floats, goal: float, speed: float) -> ruckig.Trajectory:
        return time_parameter(state, goal, (speed, *self._limits[1:]))

    def _trajectory(self, now: float, state: Floats, profile: TiltProfile) -> Trajectory:
        times = np.append(0, np.arange(LEAD, profile.end - now + 1.5 * POINT_PERIOD, POINT_PERIOD))
        return along(self._path, times, np.array([state, *(profile.at(now + time) for time in times[1:])]))
