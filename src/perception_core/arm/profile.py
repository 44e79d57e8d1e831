"""An arm's description, limits and driver names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from perception_core.arm.chain import Chain, parse_urdf
from perception_core.catalogue import find_profile
from perception_core.config import ConfigFile, Positive, load_config
from perception_core.errors import InputError
from perception_core.files import read_text
from perception_core.geometry import Floats

_MAX_URDF_BYTES = 8 << 20


class ArmProfile(ConfigFile):
    urdf: Path
    """Relative to the profile. It gives the joints, their ranges and their top speeds."""
    base_link: str
    flange_link: str
    max_acceleration: list[Positive]
    max_jerk: list[Positive]
    speed_scale: float = Field(0.3, gt=0, le=1)
    """The share of the velocity, acceleration and jerk limits that any motion may use."""
    home: list[float]
    joint_states_topic: str
    trajectory_action: str


@dataclass(frozen=True)
class Arm:
    profile: ArmProfile
    chain: Chain

    @property
    def limits(self) -> Floats:
        """(3, n): the velocity, acceleration and jerk that each joint may use."""
        profile = self.profile
        return profile.speed_scale * np.array([self.chain.max_velocity, profile.max_acceleration, profile.max_jerk])


def load_arm(name: str) -> Arm:
    path = find_profile("robot", name)
    profile = load_config(ArmProfile, path)
    chain = parse_urdf(read_text(path.parent / profile.urdf, _MAX_URDF_BYTES), profile.base_link, profile.flange_link)
    for key in ("max_acceleration", "max_jerk", "home"):
        if len(getattr(profile, key)) != len(chain.names):
            raise InputError(f"{path}: {key} needs one value for each of {', '.join(chain.names)}")
    return Arm(profile, chain)
