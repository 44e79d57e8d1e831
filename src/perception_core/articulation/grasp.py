"""What a marker says of the grasp beside it.

A marker's frame has its origin at the centre, x to the right and y up as printed, and z out of the paper. The fingers
close along y on a ridge, such as a tab or a bar handle, that runs along x above the marker's top edge.

There are three kinds of ridge. A tab is a block that stands flush with a cover's fore-edge and is taped along that edge
alone, so it swivels there and the hand stays upright. A bar is round, and may roll a little in the fingers. Any other
handle turns the hand with it.
"""

import re
from typing import Literal, Self

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from perception_core.config import Strict, validated
from perception_core.geometry import Floats, transform

Ridge = Literal["tab", "bar", "handle"]
ARUCO_NUMBERS: dict[Ridge, range] = {"tab": range(20), "bar": range(20, 35), "handle": range(35, 50)}
TAB_LENGTH = 0.04
"""Metres, from the fore-edge inwards."""
_WORDS: dict[str, Ridge] = {"TAB": "tab", "BAR": "bar", "GRIP": "handle"}
_TEXT = re.compile(f"({'|'.join(_WORDS)})" + r" (\d{1,3})" * 4, re.ASCII)


class Grasp(Strict):
    """Metres. The default lengths are those of the printed sheet."""

    offset: float = Field(default=0.05, ge=0, le=0.3)
    """From the marker's centre to the middle of the ridge."""
    height: float = Field(default=0.025, ge=0.015, le=0.15)
    """Of the fingertips above the marker."""
    thickness: float = Field(default=0.008, ge=0.003, le=0.06)
    """Of the ridge."""
    ridge: Ridge = "tab"

    @classmethod
    def of_number(cls, number: int) -> Self:
        """From an ArUco marker's."""
        return cls(ridge=next(ridge for ridge, numbers in ARUCO_NUMBERS.items() if number in numbers))

    @classmethod
    def of_text(cls, text: str) -> Self | None:
        """From a QR code's content; None if that is about something else."""
        if (match := _TEXT.fullmatch(text)) is None:
            return None
        offset, height, thickness = (int(number) / 1000 for number in match.groups()[1:4])
        values = {"offset": offset, "height": height, "thickness": thickness, "ridge": _WORDS[match[1]]}
        return validated(cls, values, f"the QR code {text!r}")

    def text(self, number: int = 0) -> str:
        """Short enough for the smallest QR code. `number` tells codes of one grasp apart."""
        millimetres = (round(1000 * length) for length in (self.offset, self.height, self.thickness))
        word = next(word for word, ridge in _WORDS.items() if ridge == self.ridge)
        return " ".join(map(str, (word, *millimetres, number)))

    def on_part(self) -> Floats:
        """The marker's centre and the foot of the grasp, in the marker's frame."""
        return np.array([(0, 0, 0), (0, self.offset, 0)], float)

    def marker_T_tool(self, lean: float = 0.0) -> Floats:
        """The tool approaches along its z axis and closes along its y. `lean` tips the hand towards the marker's x."""
        return transform((0, self.offset, self.height), Rotation.from_euler("y", np.pi + lean))
