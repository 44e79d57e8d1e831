"""What a gripper is asked to do, and whether the measured fingers did it."""

from dataclasses import dataclass

from perception_core.arm.driver_profile import GripperProfile
from perception_core.outcome import Code, SkillError

WIDTH_TOLERANCE = 0.005
_THINNEST_OBJECT = 0.001


@dataclass(frozen=True)
class Grip:
    """With a force, close on an object, whose width may be unknown. With none, set the opening to `width`."""

    width: float | None
    force: float = 0.0

    def check(self, gripper: GripperProfile | None) -> None:
        if gripper is None:
            raise SkillError(Code.INVALID_GOAL, "the arm's profile has no gripper")
        if not 0 <= self.force <= gripper.max_force:
            raise SkillError(Code.INVALID_GOAL, f"the force must be between 0 and {gripper.max_force:g} N")
        if self.width is None:
            if not self.force or gripper.needs_width:
                raise SkillError(Code.INVALID_GOAL, "give the width: this grip cannot be made without one")
        elif not gripper.widths[0] <= self.width <= gripper.widths[-1]:
            widest = gripper.widths[-1]
            raise SkillError(Code.INVALID_GOAL, f"the width must be between {gripper.widths[0]:g} and {widest:g} m")

    def confirm(self, gripper: GripperProfile, measured: float) -> None:
        """Drivers report success for fingers that stalled, or that closed on nothing."""
        if self.force and measured < gripper.widths[0] + _THINNEST_OBJECT:
            raise SkillError(Code.GRIP_FAILED, "the fingers closed on nothing")
        if self.width is None and measured > gripper.widths[-1] - _THINNEST_OBJECT:
            raise SkillError(Code.GRIP_FAILED, "the fingers did not close")
        if self.width is not None and not abs(measured - self.width) <= WIDTH_TOLERANCE:
            raise SkillError(
                Code.GRIP_FAILED, f"the fingers stopped {1000 * measured:.0f} mm apart, not {1000 * self.width:.0f} mm"
            )
