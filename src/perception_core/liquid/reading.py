"""What is known of a cup and its liquid from one picture."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.liquid.finder import sigmoid

Floats = NDArray[np.float64]

_CUP = 1


@dataclass(frozen=True)
class LevelReading:
    """With no cup in sight everything is None. With a cup whose level is hidden, only its outline is known."""

    fill: float | None = None
    """0 at the inner bottom and 1 at the rim, by height, corrected for the view."""
    surface_row: float | None = None
    """Where the surface meets the middle of the front wall. Pixel i covers rows i to i + 1."""
    cup_box: Box | None = None
    confidence: float = 0.0
    """The network's probability that this is a cup whose level is in sight, with the surface within 4% of the cup's
    height of `surface_row`, the rim within 6% of `rim_row` and the inner bottom within 8% of `bottom_row`."""
    rim_row: float | None = None
    bottom_row: float | None = None
    """Of the inner bottom. Both are at the front wall too."""
    bend: float = 0.0
    """See `perception_core.liquid.geometry.fill_from_rows`."""
    mask_logits: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)
    """Of the liquid and the cup. Coarse; they cover `window`, which may reach outside the picture."""
    window: Box | None = None

    def full_mask(self, height: int, width: int) -> NDArray[np.uint8]:
        """255 on the liquid and 0 elsewhere, for a picture of the size that was measured."""
        if not self.fill or self.mask_logits is None or self.window is None or self.surface_row is None:
            return np.zeros((height, width), np.uint8)
        liquid, cup = self.mask_logits
        # Water has no gaps: below its surface, all of the cup that has water under it is water too.
        filled = np.minimum(np.maximum.accumulate(liquid[::-1])[::-1], cup)
        tops = self.window.y0 + self.window.height * np.arange(len(liquid))[:, None] / len(liquid)
        return self._mask(np.where(tops > self.surface_row, np.maximum(liquid, filled), liquid), height, width)

    def cup_mask(self, height: int, width: int) -> NDArray[np.uint8]:
        return self._mask(None if self.mask_logits is None else self.mask_logits[_CUP], height, width)

    def silhouette(self, rows: Floats) -> tuple[Floats, Floats]:
        """The cup's middle column and its width at these rows, to a fraction of a pixel."""
        assert self.mask_logits is not None
        assert self.window is not None
        cup, window = sigmoid(self.mask_logits[_CUP]), self.window
        down, across = ((np.arange(cells) + 0.5) / cells for cells in cup.shape)
        widths = cup.mean(1)
        middles = window.x0 + window.width * (cup @ across) / cup.sum(1)
        known = window.y0 + window.height * down
        return np.interp(rows, known, middles), window.width * np.interp(rows, known, widths)

    def taper(self, rim: float, bottom: float) -> float:
        """The width at row `bottom` over that at row `rim`, on a straight line through the wall between them."""
        shares = np.linspace(0.05, 0.8, 12)
        slope, at_rim = np.polyfit(shares, self.silhouette(rim + shares * (bottom - rim))[1], 1)
        return float(np.clip(1 + slope / max(at_rim, 1), 0.5, 1.2))

    def _mask(self, logits: NDArray[np.float32] | None, height: int, width: int) -> NDArray[np.uint8]:
        mask = np.zeros((height, width), np.uint8)
        if logits is not None and self.window is not None:
            x0, y0, x1, y1 = map(int, self.window)
            fine = cv2.resize(logits, (x1 - x0, y1 - y0))[max(-y0, 0) :, max(-x0, 0) :]
            target = mask[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
            target[fine[: target.shape[0], : target.shape[1]] > 0] = 255
        return mask
