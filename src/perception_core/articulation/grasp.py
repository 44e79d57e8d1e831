"""What a marker says of the grasp beside it.

A marker's frame has its origin at the centre, x to the right and y up as printed, and z out of the paper. The fingers
close along y on a ridge, such as a tab or a bar handle, that runs along x above the marker's top edge.
"""

import math
import re
from typing import Self

from pydantic import Field
from scipy.spatial.transform import Rotation

from perception_core.config import Strict, validated
from perception_core.geometry import Floats, transform

_TEXT = re.compile(r"GRIP" + r" (\d{1,3})" * 4)


class Grasp(Strict):
    """Metres. The defaults are those of the printed sheet's tab."""

    offset: float = Field(0.05, ge=0, le=0.3)
    """From the marker's centre to the middle of the ridge."""
    height: float = Field(0.025, ge=0.015, le=0.15)
    """Of the fingertips above the marker."""
    thickness: float = Field(0.008, ge=0.003, le=0.06)
    """Of the ridge."""

    @classmethod
    def of_text(cls, text: str) -> Self | None:
        """From a QR code's content; None if that is about something else."""
        if (match := _TEXT.fullmatch(text)) is None:
            return None
        values = dict(zip(cls.model_fields, (int(number) / 1000 for number in match.groups()), strict=False))
        return validated(cls, values, f"the QR code {text!r}")

    def text(self, number: int = 0) -> str:
        """Short enough for the smallest QR code. `number` tells codes of one grasp apart."""
        return "GRIP " + " ".join(str(round(1000 * value)) for _, value in self) + f" {number}"

    def marker_T_tool(self, lean: float = 0.0) -> Floats:
        """The tool approaches along its z axis and closes along its y. `lean` tips the hand towards the marker's x."""
        return transform((0, self.offset, self.height), Rotation.from_euler("y", math.pi + lean))
