"""Each side of a rough rectangle, to a fraction of a pixel.

Beside a cover's edge lie others: a printed frame within it; pages, the back cover and a shadow beyond. Depth says
roughly where the face ends, and the innermost clear colour edge near there says exactly.
"""

import numpy as np

from perception_core.articulation.outline import edges
from perception_core.articulation.outline.plane import Image, Patch, turned, viewpoint
from perception_core.articulation.outline.rectangles import Rectangle
from perception_core.articulation.outline.relief import RAISED, Relief
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats

_ROWS_PER_PIXEL, _REACH, _BIN = 2, 18, 8
"""The last two are pixels: searched on each side, and averaged along it."""
_TURNS = np.radians(np.linspace(-1.5, 1.5, 21))


def sharpened(frame: RgbdFrame, relief: Relief, rough: Rectangle, inset: bool) -> Rectangle:
    """With its plane fitted to the whole face, and its sides on the edges."""
    inner = Patch.spanning(rough.camera_T_centre, 0.008 - rough.half, rough.half - 0.012, rough.half / 30)
    heights = inner.heights(frame)
    plane = inner.refitted(heights, np.abs(heights) < 0.01)
    pixel = plane[2, 3] / frame.lens.focal
    strips = [_strip(plane, rough.half, side, pixel) for side in range(4)]
    votes = np.zeros(len(_TURNS))
    for strip in strips:
        length = np.ptp(strip.xs)
        means = edges.slanted_means(edges.belief(_contrast(frame, strip) / 2), _TURNS * length / strip.pitch[1])
        votes += length * (np.diff(means, axis=1) ** 2).sum(axis=1)
    plane = turned(plane, float(np.interp(edges.summit(votes, int(votes.argmax())), range(len(_TURNS)), _TURNS)))
    top, left, bottom, right = (
        _edge(frame, relief, _strip(plane, rough.half, side, pixel), pixel, inset) for side in range(4)
    )
    return Rectangle.of_bounds(plane, -np.array([left, bottom]), np.array([right, top]))


def _strip(plane: Floats, half: Floats, side: int, pixel: float) -> Patch:
    """Along a side, with y pointing out of the face."""
    along, out = half[::-1] if side % 2 else half
    low, high = (0.004 - along, out - _REACH * pixel), (along - 0.004, out + _REACH * pixel)
    return Patch.spanning(turned(plane, side * np.pi / 2), low, high, (pixel, pixel / _ROWS_PER_PIXEL))


def _contrast(frame: RgbdFrame, strip: Patch) -> Image:
    return edges.contrast(edges.binned(edges.shades(strip.colours(frame)), _BIN), _ROWS_PER_PIXEL)


def _edge(frame: RgbdFrame, relief: Relief, strip: Patch, pixel: float, inset: bool) -> float:
    heights = Patch(
        strip.camera_T_plane, strip.xs[: len(strip.xs) // _BIN * _BIN][_BIN // 2 :: _BIN], strip.ys
    ).heights(frame)
    # A tab or a handle has straight edges of its own.
    clear = ~(heights > RAISED).any(axis=0)
    clear |= clear.mean() < 0.25
    change = _contrast(frame, strip)[:, clear]
    profile = np.sqrt(change).mean(axis=1)
    support = edges.belief(change).mean(axis=1)
    rough, brink = strip.ys.mean(), _brink(heights[:, clear], relief, strip, pixel)
    # Past a gap, depth ends with the cabinet's frame and not with the front.
    if brink is None or (inset and brink[0] > rough + 6 * pixel):
        brink = rough - inset * 1.5 * pixel, 2 * pixel
    expected, spread = brink
    found = edges.peaks(profile)
    if not len(found):
        return expected
    scores = support[found] * np.exp(-0.5 * ((strip.ys[found] - expected) / spread) ** 2)
    shows_side = viewpoint(strip.camera_T_plane)[1] > expected
    best = found[scores >= (0.6 if inset or shows_side else 0.9) * scores.max()].min()
    return float(np.interp(edges.summit(profile, best), range(len(profile)), strip.ys))


def _brink(heights: Image, relief: Relief, strip: Patch, pixel: float) -> tuple[float, float] | None:
    """Where depth has the face end, and how far off that may be. None if it does not end."""
    known = heights < RAISED
    middles = np.sort(np.where(known, heights, np.inf), axis=1)[np.arange(len(known)), known.sum(axis=1) // 2]
    level = np.where(known.mean(axis=1) > 0.3, np.clip(1 + middles / relief.drop, 0, 1), np.nan)
    last = int(np.cumsum(np.nan_to_num(level - 0.5, nan=-0.1)).argmax())
    if last == len(level) - 1 or not level[last] > 0.5:
        return None
    if np.isnan(level[last + 1]):
        # Stereo cameras lose the pixels on both sides of a deep step.
        return strip.ys[last] + 3 * pixel, 3 * pixel
    brink = strip.ys[last] + strip.pitch[1] * (level[last] - 0.5) / (level[last] - level[last + 1])
    # A side that faces the camera shows as a ramp, whose top is the edge.
    _, outward, above = viewpoint(strip.camera_T_plane)
    return brink - max(outward - brink, 0) / above * relief.drop / 2, 2 * pixel
