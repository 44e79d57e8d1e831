"""Book covers, pages and furniture surfaces, as RGB in 0..1."""

import cv2
import numpy as np

from perception_sim.appearance import Image, Size, random_clutter, random_colour, smooth_noise

_LETTERS = list("abcdeefghiiklmnnooprsstuw")


def cover(rng: np.random.Generator, size: Size) -> Image:
    """With bands, frames and pictures, whose edges are often stronger than the book's own."""
    width, height = size
    art = np.full((height, width, 3), _ink(rng), np.float32)
    if rng.random() < 0.25:
        art = random_clutter(rng, size)
    for _ in range(rng.choice(3, p=(0.45, 0.4, 0.15))):
        top = int(height * rng.choice([0, rng.uniform(0.1, 0.85)]))
        art[top : top + int(height * rng.uniform(0.05, 0.35))] = _ink(rng)
    if rng.random() < 0.15:
        art[:, : int(width * rng.uniform(0.08, 0.2))] = _ink(rng)
    if rng.random() < 0.35:
        left, top = int(width * rng.uniform(0.08, 0.25)), int(height * rng.uniform(0.3, 0.5))
        picture = art[top : top + int(height * rng.uniform(0.25, 0.42)), left : width - left]
        picture[:] = random_clutter(rng, picture.shape[1::-1])
    if rng.random() < 0.2:
        margin = int(width * rng.uniform(0.04, 0.1))
        cv2.rectangle(art, (margin, margin), (width - margin, height - margin), _ink(rng).tolist(), 3)
    for row in np.append(np.cumsum(rng.uniform(0.08, 0.13, rng.integers(1, 4))) + 0.04, rng.uniform(0.85, 0.93)):
        _write(art, rng, row, rng.uniform(0.4, 0.8), int(rng.integers(6, 16)), _ink(rng))
    return np.clip(art * (1 + 0.02 * smooth_noise(rng, size, (6, 8)))[..., None], 0, 1)


def page(rng: np.random.Generator, size: Size) -> Image:
    paper = np.full((size[1], size[0], 3), (0.93, 0.91, 0.85), np.float32)
    for row in np.arange(0.15, rng.uniform(0.2, 0.9), 0.06):
        _write(paper, rng, row, 0.75, 30, np.full(3, 0.2, np.float32))
    return paper


def surface(rng: np.random.Generator, size: Size, seams: bool = False) -> Image:
    """Wood or paint. With `seams`, sometimes planks or tiles."""
    if rng.random() < 0.55:
        colour = np.array([0.85, 0.66, 0.45], np.float32) ** rng.uniform(0.5, 2.2) * rng.uniform(0.6, 1)
        grain = smooth_noise(rng, size, (3, size[1] // 12)) + 0.6 * smooth_noise(rng, size, (12, size[1] // 3))
        shade = 1 + rng.uniform(0.02, 0.08) * grain
    else:
        colour = random_colour(rng) if rng.random() < 0.6 else np.full(3, rng.uniform(0.8, 0.95), np.float32)
        shade = 1 + 0.015 * smooth_noise(rng, size, (size[0] // 4, size[1] // 4))
    if seams and rng.random() < 0.25:
        shade[:: (pitch := int(size[1] * rng.uniform(0.05, 0.12)))] *= 0.6
        if rng.random() < 0.4:
            shade[:, ::pitch] *= 0.6
    return np.asarray(np.clip(colour * shade[..., None], 0, 1), np.float32)


def _ink(rng: np.random.Generator) -> Image:
    if rng.random() < 0.3:
        return np.full(3, rng.choice([0.08, 0.93]), np.float32)
    hsv = np.array([[[rng.uniform(0, 360), rng.uniform(0.2, 1), rng.uniform(0.25, 1)]]], np.float32)
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0], np.float32)


def _write(art: Image, rng: np.random.Generator, row: float, span: float, letters: int, ink: Image) -> None:
    (height, width), text, font = art.shape[:2], "".join(rng.choice(_LETTERS, letters)), cv2.FONT_HERSHEY_DUPLEX
    scale, strokes = span * width / cv2.getTextSize(text, font, 1, 1)[0][0], np.zeros((height, width), np.uint8)
    cv2.putText(
        strokes, text.title(), (int(width * (1 - span) / 2), int(row * height)), font, scale, 255, 1 + int(scale)
    )
    art[strokes > 127] = ink
