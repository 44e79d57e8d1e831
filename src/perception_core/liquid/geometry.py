"""How a cup is cut out for the network, and how rows in the picture become a fill."""

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box

CROP_SIZE = (128, 256)
"""Width and height of the network's close-up, whatever the cup's proportions."""
CUP_SHARE = (0.75, 0.82)
"""How much of the close-up's width and height the cup's box takes."""
BEND_GAIN = 30.0
"""The network gives the bend times this."""
STRIDE = 4
"""Input pixels to each cell of the masks."""
FINDER_STRIDE = 8
FINDER_UNIT = 64.0
"""Input pixels to each unit of the finder's boxes."""


def window_around(cup: Box, shares: tuple[float, float] = CUP_SHARE) -> Box:
    margin_x, margin_y = cup.width * (1 / shares[0] - 1) / 2, cup.height * (1 / shares[1] - 1) / 2
    return Box(cup.x0 - margin_x, cup.y0 - margin_y, cup.x1 + margin_x, cup.y1 + margin_y)


def fill_from_rows(rim: float, surface: float, bottom: float, bend: float) -> float:
    """A camera that looks down sees the top of a cup larger than its foot, so rows are not proportional to height.

    With t the surface's share of the way from `bottom` to `rim`, the fill is t + 4 * bend * t * (1 - t).
    """
    share = min(max((bottom - surface) / (bottom - rim), 0.0), 1.0)
    return min(max(share + 4 * bend * share * (1 - share), 0.0), 1.0)


def fit_bend(rows: NDArray[np.float64]) -> float:
    """The least-squares bend for the rows of evenly spaced fills from 0 to 1."""
    share = (rows[0] - rows) / (rows[0] - rows[-1])
    arch = 4 * share * (1 - share)
    return float(arch @ (np.linspace(0, 1, len(rows)) - share) / (arch @ arch))


def bend_from_focal(cup: Box, rim: float, bottom: float, taper: float, focal: float, middle_row: float) -> float:
    """The bend of a straight wall, for a known focal length (pixels) and an optical axis through `middle_row`.

    `taper` is the cup's width in the picture at `bottom` over that at `rim`. The rim is a circle, so the shape of its
    ellipse tells how steeply the camera looks down.
    """
    descent = np.arcsin(np.clip((rim - cup.y0) / cup.width, 0, 0.7))
    pitch = descent - np.arctan(((rim + cup.y0) / 2 - middle_row) / focal)
    slopes = (np.array([bottom, rim]) - middle_row) / focal
    # Depths along the optical axis, in units of the level distance to the cup's axis.
    axis_depths = 1 / (np.cos(pitch) - slopes * np.sin(pitch))
    radii = cup.width / 2 / focal / max(taper, 1) * np.array([taper, 1]) * axis_depths
    far, near = axis_depths * (1 - radii)
    shares = np.linspace(0, 1, 11)
    return fit_bend(((1 - shares) * far * bottom + shares * near * rim) / ((1 - shares) * far + shares * near))
