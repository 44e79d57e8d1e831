"""Finds the QR codes and ArUco markers in a picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.grasp import Grasp
from perception_core.articulation.markers.aruco import read_aruco
from perception_core.articulation.markers.printing import Kind
from perception_core.articulation.markers.qr import covers, read_qr
from perception_core.errors import InputError
from perception_core.geometry import Floats


@dataclass(frozen=True, eq=False)
class Marker:
    kind: Kind
    text: str
    """A QR code's content, or an ArUco marker's number."""
    corners: Floats
    """(4, 2), of the pattern without its margin: top left, top right, bottom right and bottom left as printed.
    Pixel i covers i to i + 1."""

    @property
    def grasp(self) -> Grasp | None:
        """None for a QR code that is about something else, or whose grasp is out of range."""
        try:
            return Grasp.of_number(int(self.text)) if self.kind == "aruco" else Grasp.of_text(self.text)
        except InputError:
            return None


def find_markers(rgb: NDArray[np.uint8]) -> list[Marker]:
    gray = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    squares = read_aruco(gray)
    codes = [Marker("qr", *code) for code in read_qr(gray, insist=not squares)]
    return codes + [
        Marker("aruco", text, corners)
        for text, corners in squares
        if not any(covers(code.corners, corners.mean(axis=0)) for code in codes)
    ]
