"""Markers as pictures."""

from typing import Literal, NamedTuple

import cv2
import numpy as np
import zxingcpp
from numpy.typing import NDArray

from perception_core.articulation.grasp import Grasp

Kind = Literal["aruco", "qr"]


class Sticker(NamedTuple):
    cells: NDArray[np.uint8]
    """One pixel a cell, with the white margin."""
    side: float
    """In metres, with the margin."""


def sticker(kind: Kind, number: int = 0, grasp: Grasp | None = None) -> Sticker:
    if kind == "aruco":
        cells = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50).generateImageMarker(number, 6)
        return Sticker(np.pad(cells, 1, constant_values=255), 0.04)
    code = zxingcpp.create_barcode((grasp or Grasp()).text(number), zxingcpp.BarcodeFormat.QRCode, ec_level="M")
    # The options for the margin have other names in zxing-cpp 2, so it is trimmed here.
    drawn = np.array(zxingcpp.write_barcode_to_image(code), np.uint8)
    left, top, width, height = cv2.boundingRect(255 - drawn)
    cells = np.pad(drawn[top : top + height, left : left + width], 2, constant_values=255)
    return Sticker(cells, 0.002 * len(cells))
