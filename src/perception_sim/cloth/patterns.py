"""What a cloth looks like: its print, hem and wrinkles."""

from __future__ import annotations

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from perception_sim.appearance import Appearance, random_colour, smooth_noise

SIZE = 192
_PLACE = np.linspace(0, 1, SIZE, dtype=np.float32)


def dye(rng: np.random.Generator) -> np.ndarray:
    """A textile's or a plastic's colour: often vivid."""
    if rng.random() < 0.25:
        return random_colour(rng)
    return np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.3, 1), rng.uniform(0.4, 1)), np.float32)


def off_white(rng: np.random.Generator) -> np.ndarray:
    return (rng.uniform(0.8, 0.98) - rng.uniform(0, 0.07, 3)).astype(np.float32)


def _bands(rng: np.random.Generator, ground: np.ndarray, count: int) -> np.ndarray:
    """(SIZE, 3): a run of coloured bands, repeated `count` times."""
    colours = np.array([ground] + [dye(rng) if rng.random() < 0.8 else ground for _ in range(rng.choice([1, 1, 3, 6]))])
    ends = np.cumsum(rng.uniform(0.15, 1, len(colours)))
    return np.asarray(colours[np.searchsorted(ends / ends[-1], _PLACE * count % 1)], np.float32)


def _stamp(canvas: np.ndarray, rng: np.random.Generator, centres: np.ndarray, radius: float) -> None:
    """Print one motif of a few coloured blobs at every centre."""
    for layer in range(rng.integers(1, 4)):
        angles = np.linspace(0, 2 * np.pi, rng.integers(5, 14), endpoint=False)
        reach = radius * (1 - rng.uniform(0, 0.9) * rng.random(len(angles))) / (1 + 0.5 * layer)
        outline = np.c_[np.cos(angles), np.sin(angles)] * reach[:, None] + rng.normal(0, 0.4 * radius, 2) * (layer > 0)
        cv2.fillPoly(canvas, list((centres[:, None] + outline).astype(np.int32)), dye(rng).tolist())


def _print(rng: np.random.Generator, appearance: Appearance, ground: np.ndarray) -> np.ndarray:
    kind = rng.choice(
        ["plain", "stripes", "checks", "motifs", "fabric", "photo"], p=(0.46, 0.14, 0.15, 0.13, 0.08, 0.04)
    )
    canvas = np.tile(ground, (SIZE, SIZE, 1))
    count = int(np.exp(rng.uniform(0.7, 3.1)))
    if kind == "stripes":
        canvas[:] = _bands(rng, ground, count)
    elif kind == "checks":
        bands = _bands(rng, ground, count + 2)
        canvas = (bands[:, None] + (bands if rng.random() < 0.7 else _bands(rng, ground, count + 2))) / 2
    elif kind == "motifs":
        count = int(rng.integers(3, 11))
        grid = (np.indices((count, count)).reshape(2, -1).T + 0.5) / count * SIZE
        scatter = rng.normal(0, SIZE / count * rng.choice([0, 0.3]), grid.shape)
        _stamp(canvas, rng, grid + scatter, SIZE / count * rng.uniform(0.2, 0.55))
        if rng.random() < 0.3:
            inset, bands = int(SIZE * rng.uniform(0.15, 0.3)), _bands(rng, ground, 12)
            canvas[inset:-inset, inset:-inset] = ((bands[:, None] + bands) / 2)[inset:-inset, inset:-inset]
    elif kind == "fabric":
        canvas = appearance.texture(rng, (SIZE, SIZE), ("fabric", "carpet", "tiles"))
    elif kind == "photo":
        canvas = appearance.photo(rng, (SIZE, SIZE))
    if rng.random() < 0.15:
        _stamp(canvas, rng, rng.uniform(0.15, 0.85, (1, 2)) * SIZE, SIZE * rng.uniform(0.05, 0.16))
    if rng.random() < 0.18:
        start, width, colour = (
            rng.integers(5, 35),
            rng.integers(2, 14),
            dye(rng) if rng.random() < 0.6 else ground * 0.88,
        )
        canvas[start : start + width] = canvas[-start - width : -start] = colour
    hem = int(rng.integers(2, 8))
    border = np.minimum(_PLACE, _PLACE[::-1]) < hem / SIZE
    edge = border[:, None] | border
    canvas[edge] = dye(rng) if rng.random() < 0.15 else canvas[edge] * rng.uniform(0.88, 1.02)
    weave = 1 + rng.uniform(0, 0.035) * smooth_noise(rng, (SIZE, SIZE), (96, 96))
    return np.rot90(canvas * weave[..., None], int(rng.integers(2)))


def _wrinkle_slopes(rng: np.random.Generator) -> np.ndarray:
    """(SIZE, SIZE, 2) slopes: soft ripples, sharp crinkles, and the creases left by folding for the cupboard."""
    height = np.zeros((SIZE, SIZE), np.float32)
    for cells in (4, 9, 20):
        across, down = (max(2, int(cells * np.exp(rng.normal(0, 0.4)))) for _ in range(2))
        noise = smooth_noise(rng, (SIZE, SIZE), (across, down))
        height += (-np.abs(noise) if rng.random() < 0.6 else noise) * rng.random() ** 1.5 * 9 / cells
    if rng.random() < 0.45:
        for axis in range(2):
            panels = rng.integers(1, 5)
            for crease in range(1, panels):
                ridge = np.exp(-np.abs(_PLACE - crease / panels - rng.normal(0, 0.01)) * rng.uniform(25, 70))
                height += np.expand_dims(ridge * rng.uniform(-1.8, 1.8), axis)
    return np.stack(np.gradient(height)[::-1], axis=-1) * rng.uniform(0.2, 1.2)


@dataclass(frozen=True)
class Textile:
    pattern: np.ndarray  # (SIZE, SIZE, 3) sRGB
    slopes: np.ndarray  # (SIZE, SIZE, 2), along the columns and the rows
    reverse: tuple[float, ...]  # the colour of the back, and how much of the print it hides
    translucency: float
    thickness: float  # m, of the hem
    loft: float  # how much thicker than simulated the layers lie
    ripples: np.ndarray  # (waves, 4): wave vector, phase, height

    @classmethod
    def sample(cls, rng: np.random.Generator, appearance: Appearance) -> Textile:
        ground = off_white(rng) if rng.random() < 0.48 else dye(rng)
        pale = rng.uniform(0.2, 0.9) if rng.random() < 0.15 else 0.0
        heights = np.full(6, 0.003 * rng.random() ** 1.5)
        return cls(
            pattern=_print(rng, appearance, ground),
            slopes=_wrinkle_slopes(rng),
            reverse=(*ground.tolist(), pale),
            translucency=rng.uniform(0.05, 0.45),
            thickness=rng.uniform(0.0005, 0.005),
            loft=rng.uniform(-0.7, 0.1) if rng.random() < 0.55 else rng.uniform(0, 1.1),
            ripples=np.c_[rng.normal(0, 28, (6, 2)), rng.uniform(0, 7, 6), heights],
        )
