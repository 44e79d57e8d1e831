"""What the hand carries, for a driver that compensates for it."""

from dataclasses import dataclass

from perception_core.geometry import Floats


@dataclass(frozen=True)
class Payload:
    """Along the flange's axes."""

    mass: float
    centre: Floats
    inertia: Floats
    """3x3, about the centre."""
