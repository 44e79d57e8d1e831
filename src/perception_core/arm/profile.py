"""An arm's description, limits and driver names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from perception_core.arm.chain import Chain
from perception_core.arm.driver_profile import FrankaFaults, GripperProfile, KinovaFaults, PayloadProfile, WrenchProfile
from perception_core.arm.urdf import parse_urdf
from perception_core.catalogue import find_profile
from perception_core.config import ConfigFile, Positive, Strict, load_config
from perception_core.errors import InputError
from perception_core.files import read_text
from perception_core.geometry import Floats

_MAX_URDF_BYTES = 8 << 20


class Slowdown(Strict):
    """Towards an end of its range, at distance d, a joint may move at most sqrt(gain * (d + beyond)) - offset."""

    gain: list[Positive]
    beyond: list[float]
    offset: list[float]


class ArmProfile(ConfigFile):
    urdf: Path | None = None
    """It gives the joints, their ranges and their top speeds. Left out, nodes read `description_topic`."""
    description_topic: str = "/robot_description"
    spheres: Path
    """Both paths are relative to the profile."""
    base_link: str
    flange_link: str
    max_acceleration: list[Positive]
    max_jerk: list[Positive]
    slowdown: Slowdown | None = None
    speed_scale: float = Field(0.3, gt=0, le=1)
    """The share of the velocity, acceleration and jerk limits that any motion may use."""
    home: list[float]
    joint_states_topic: str
    trajectory_action: str
    gripper: GripperProfile | None = None
    wrench: WrenchProfile | None = None
    payload: PayloadProfile | None = None
    faults: Annotated[FrankaFaults | KinovaFaults, Field(discriminator="kind")] | None = None


class SphereFile(ConfigFile):
    links: dict[str, Annotated[list[tuple[float, float, float, Positive]], Field(min_length=1)]]


class Body(NamedTuple):
    """The links that one joint carries, as spheres (m, 4) in that joint's frame. The base's joint is -1."""

    name: str
    joint: int
    spheres: Floats


@dataclass(frozen=True)
class Arm:
    profile: ArmProfile
    chain: Chain
    bodies: tuple[Body, ...]

    @cached_property
    def limits(self) -> Floats:
        """(3, n): the velocity, acceleration and jerk that each joint may use."""
        profile = self.profile
        return profile.speed_scale * np.array([self.chain.max_velocity, profile.max_acceleration, profile.max_jerk])

    def top_speed(self, positions: Floats, velocities: Floats) -> Floats:
        """What the robot itself allows at these positions (..., n), in the directions of these velocities."""
        chain, slowdown = self.chain, self.profile.slowdown
        if slowdown is None:
            return np.broadcast_to(chain.max_velocity, positions.shape)
        room = np.where(velocities > 0, chain.upper - positions, positions - chain.lower) + slowdown.beyond
        return np.clip(np.sqrt(slowdown.gain * np.maximum(room, 0)) - slowdown.offset, 0, chain.max_velocity)


def load_profile(name: str) -> ArmProfile:
    return load_config(ArmProfile, find_profile("robot", name))


def load_arm(name: str, description: str | None = None) -> Arm:
    """`description` is the URDF's text, for a profile that names no file."""
    path, profile = find_profile("robot", name), load_profile(name)
    if profile.urdf is not None:
        description = read_text(path.parent / profile.urdf, _MAX_URDF_BYTES)
    if description is None:
        raise InputError(f"{path} names no urdf, and here there is no driver to read {profile.description_topic} from")
    chain = parse_urdf(description, profile.base_link, profile.flange_link)
    lists = {key: getattr(profile, key) for key in ("max_acceleration", "max_jerk", "home")}
    for key, values in (lists | dict(profile.slowdown or ())).items():
        if len(values) != len(chain.names):
            raise InputError(f"{path}: {key} needs one value for each of {', '.join(chain.names)}")
    return Arm(profile, chain, _bodies(chain, path.parent / profile.spheres))


def _bodies(chain: Chain, path: Path) -> tuple[Body, ...]:
    bodies: dict[int, Body] = {}
    for link, listed in load_config(SphereFile, path).links.items():
        if link not in chain.links:
            raise InputError(f"{path}: the arm has no link {link!r}; it has {', '.join(chain.links)}")
        (joint, pose), spheres = chain.links[link], np.array(listed)
        spheres[:, :3] = spheres[:, :3] @ pose[:3, :3].T + pose[:3, 3]
        earlier = bodies.get(joint, Body(link, joint, np.empty((0, 4))))
        bodies[joint] = earlier._replace(spheres=np.vstack([earlier.spheres, spheres]))
    # A link without spheres would pass through anything.
    if bare := [link for link, (joint, _) in chain.links.items() if joint not in bodies]:
        raise InputError(f"{path} needs spheres for the link {bare[0]!r}")
    return tuple(bodies[joint] for joint in sorted(bodies))
