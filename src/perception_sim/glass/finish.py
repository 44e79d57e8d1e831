"""What is painted onto a traced picture: haze, foam, print, reflections in the table, and things in the way.

Pictures are float RGB in 0..1 and are changed in place. Masks are floats in 0..1.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from perception_sim.appearance import Appearance, Image, random_colour, smooth_noise
from perception_sim.glass.surfaces import Water
from perception_sim.glass.vessel import Vessel, log_uniform
from perception_sim.glass.view import View, cup_box, front_rows

_SKIN = np.array([[0.3, 0.19, 0.13], [0.95, 0.76, 0.66]], np.float32)


def weather(
    image: Image, rng: np.random.Generator, view: View, vessel: Vessel, water: Water, cup: Image, liquid: Image
) -> None:
    """Make the vessel look used, or made of plastic; what is in it stays readable."""
    size = (view.width, view.height)
    light = np.float32(np.clip(image.mean() * rng.uniform(0.9, 1.7) + 0.08, 0.3, 0.95) * rng.uniform(0.92, 1.05, 3))
    patchy = np.clip(1 + rng.uniform(0, 0.4) * smooth_noise(rng, size, (int(rng.integers(3, 16)), 4)), 0, 1.3)
    if water.bubbles > 60 and rng.random() < 0.6:
        _blend(image, np.minimum(light * 1.3, 1), liquid * _foam(rng, view, vessel, water))
    if rng.random() < (0.55 if vessel.kind in ("plastic", "cylinder") else 0.12):
        sigma = log_uniform(rng, 0.003, 0.05) * cup_box(view, vessel).height
        scatter = rng.uniform(0.2, 0.9) * (cup - rng.uniform(0, 0.7) * liquid)
        _blend(image, np.asarray(cv2.blur(image, (2 * int(sigma) + 1,) * 2)), scatter)
        _blend(image, light, rng.uniform(0.1, 0.65) * patchy * (cup - rng.uniform(-0.1, 0.25) * liquid))
    elif rng.random() < 0.7:
        _blend(image, light, rng.uniform(0, 0.16) * patchy * (cup - rng.uniform(-0.3, 0.7) * liquid))
    if rng.random() < 0.04:
        _blend(image, random_colour(rng), rng.uniform(0.3, 0.95) * liquid)
    if rng.random() < (0.8 if vessel.kind == "beaker" else 0.1):
        ink = np.float32(rng.uniform(0.7, 1)) if rng.random() < 0.5 else random_colour(rng)
        _blend(image, ink, rng.uniform(0.3, 1) * cup * _print(rng, view, vessel))
    if rng.random() < 0.2:
        _reflect_in_table(image, rng, cup_box(view, vessel).y1, cup)


def make_opaque(image: Image, rng: np.random.Generator, appearance: Appearance, cup: Image, mouth: Image) -> None:
    """Turn the vessel into a mug or a tin, whose level cannot be seen."""
    size = (image.shape[1], image.shape[0])
    glaze = (
        appearance.photo(rng, size) if rng.random() < 0.25 else random_colour(rng) ** np.float32(rng.uniform(0.1, 1))
    )
    shading = 1 + rng.uniform(0.03, 0.2) * smooth_noise(rng, size, (int(rng.integers(3, 10)), 2))
    shading *= 1 - rng.uniform(0.1, 0.6) * mouth * (1 + 0.3 * smooth_noise(rng, size, (5, 5)))
    _blend(image, glaze * shading[..., None], cup)


def add_clutter(image: Image, rng: np.random.Generator, appearance: Appearance, keep_clear: Image) -> None:
    """Sharp things that are not glasses: boxes, bottles and jugs."""
    height, width = image.shape[:2]
    for _ in range(rng.integers(1, 4)):
        half = height * log_uniform(rng, 0.04, 0.3)
        along = np.linspace(-1, 1, 12)
        radii = half * rng.uniform(0.2, 0.9) * np.interp(along, (-1, 0, 1), rng.uniform((0.3, 0.8, 0.7), 1))
        outline = np.column_stack([np.r_[radii, -radii[::-1]], half * np.r_[along, along[::-1]]])
        shape = np.zeros((height, width), np.uint8)
        cv2.fillPoly(shape, [(outline + rng.uniform(0, (width, height))).astype(np.int32)], 255, cv2.LINE_AA)
        _blend(image, _covering(rng, appearance, (width, height)), to_fraction(shape) * (1 - keep_clear))


def add_occluder(image: Image, rng: np.random.Generator, appearance: Appearance, view: View, vessel: Vessel) -> Image:
    """A hand, a spout over the rim, or a board in front. Returns what it covers."""
    box, size, kind = cup_box(view, vessel), (view.width, view.height), rng.random()
    shape = np.zeros(size[::-1], np.uint8)
    colour = _covering(rng, appearance, size)
    if kind < 0.35:
        side, thick = rng.choice([-1, 1]), max(2, int(box.height * rng.uniform(0.016, 0.022) / vessel.rim))
        palm = np.array([(box.x0 + box.x1) / 2 + side * 0.8 * box.width, rng.uniform(box.y0, box.y1)])
        for finger in range(rng.integers(1, 5)):
            root = palm + np.array([0, (finger - 1.5) * thick])
            tip = root + box.width * np.array([-side * rng.uniform(0.5, 1.3), rng.normal(0, 0.1)])
            cv2.line(shape, root.astype(int).tolist(), tip.astype(int).tolist(), 255, thick, cv2.LINE_AA)
        shading = 0.6 + 0.4 * to_fraction(cv2.blur(shape, (thick, thick)))
        colour = (_SKIN[0] + np.float32(rng.random()) * (_SKIN[1] - _SKIN[0])) * shading[..., None]
    elif kind < 0.6:
        reach = box.width * rng.uniform(0.3, 1.2)
        centre = (rng.uniform(box.x0 - reach, box.x1 + reach), box.y0 - reach * rng.uniform(0.6, 1.2))
        cv2.ellipse(shape, (centre, (2 * reach, 1.2 * reach), rng.uniform(0, 180)), 255, -1, cv2.LINE_AA)
    else:
        centre = (rng.uniform(box.x0, box.x1), rng.uniform(box.y0, box.y1))
        extent = (box.width * rng.uniform(0.3, 4), box.height * rng.uniform(0.15, 1.5))
        corners = cv2.boxPoints((centre, extent, rng.normal(0, 12)))
        cv2.fillConvexPoly(shape, corners.astype(np.int32), 255, cv2.LINE_AA)
    covered = to_fraction(shape)
    _blend(image, colour, covered)
    return covered


def to_fraction(pixels: ArrayLike) -> Image:
    return np.asarray(np.asarray(pixels) / np.float32(255), np.float32)


def _blend(image: Image, colour: Image | np.float32, opacity: ArrayLike) -> None:
    image += np.asarray(opacity, np.float32).clip(0, 1)[..., None] * (colour - image)


def _covering(rng: np.random.Generator, appearance: Appearance, size: tuple[int, int]) -> Image:
    if (kind := rng.random()) < 0.45:
        return appearance.texture(rng, size) if kind < 0.25 else appearance.photo(rng, size)
    return random_colour(rng) * (1 + 0.1 * smooth_noise(rng, size, (5, 4))[..., None])


def _foam(rng: np.random.Generator, view: View, vessel: Vessel, water: Water) -> Image:
    """Bubbles too small to trace, as a cloud at the surface or driven well below it."""
    size, box = (view.width, view.height), cup_box(view, vessel)
    depth = (np.arange(view.height) - front_rows(view, vessel, [water.fill])) / box.height
    cells = view.height / box.height * np.array([view.width / view.height, 1])
    cloud = rng.uniform(0.2, 0.7) + sum(
        weight * smooth_noise(rng, size, tuple(np.maximum(2, cells * count).astype(int).tolist()))
        for weight, count in ((0.25, 5), (0.12, 20), (0.12, 70))
    )
    across = (np.arange(view.width) - rng.uniform(box.x0, box.x1)) / box.width / log_uniform(rng, 0.25, 2)
    down = (depth - max(0, rng.uniform(-0.3, 0.6)) * water.fill) / log_uniform(rng, 0.1, 0.8)
    return np.asarray(np.clip(cloud, 0, 0.9) * np.exp(-(down[:, None] ** 2) - across**2), np.float32)


def _print(rng: np.random.Generator, view: View, vessel: Vessel) -> Image:
    """A scale with numbers, or a word."""
    ink, box = np.zeros((view.height, view.width), np.uint8), cup_box(view, vessel)
    count = len(vessel.section)
    start, length = int(count * rng.uniform(0.58, 0.8)), max(2, int(count * rng.uniform(0.03, 0.16)))
    scale = vessel.kind == "beaker" or rng.random() < 0.4
    fills = np.linspace(rng.uniform(0.1, 0.3), rng.uniform(0.7, 0.9), rng.integers(3, 14)) if scale else rng.random(2)
    z = vessel.bottom + fills * vessel.inner_height
    arcs = view.project(vessel.rings(vessel.outer_radius(z), z))[:, start : start + length].astype(np.int32)
    if scale:
        cv2.polylines(ink, list(arcs), False, 255, 1, cv2.LINE_AA)
    for arc in arcs[::2]:
        text = str(rng.integers(10, 999)) if scale else "".join(map(chr, rng.integers(65, 91, rng.integers(2, 7))))
        height = box.height * (0.0013 if scale else rng.uniform(0.0015, 0.004))
        cv2.putText(ink, text, arc[-scale].tolist(), cv2.FONT_HERSHEY_SIMPLEX, height, 255, 1, cv2.LINE_AA)
    return to_fraction(ink)


def _reflect_in_table(image: Image, rng: np.random.Generator, foot: float, cup: Image) -> None:
    rows = np.arange(len(image))
    mirror = foot - rng.uniform(0, 0.04) * len(image)
    source = np.clip(2 * mirror - rows, 0, len(image) - 1).astype(int)
    opacity = rng.uniform(0.1, 0.5) * (rows > mirror)[:, None] * cup[source] * (1 - cup)
    _blend(image, np.asarray(cv2.blur(image[source], (3, 5))), opacity)
