"""Random scenes with their labels. Each is traced close up and from afar, and then painted with many rooms."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import drjit
import numpy as np
from numpy.typing import NDArray

from perception_core.liquid.geometry import fit_bend
from perception_core.liquid.samples import SAMPLE_SIZE, STORED_SHARE, Labels, Sample, write_samples
from perception_sim.appearance import Appearance, Image
from perception_sim.glass import finish
from perception_sim.glass.room import random_room, with_furniture
from perception_sim.glass.surfaces import Water, random_water, surfaces
from perception_sim.glass.tracing import GlassScene, Layout, Trace
from perception_sim.glass.vessel import Vessel, drinking_glass, log_uniform, random_vessel
from perception_sim.glass.view import View, body_mask, cup_box, front_rows, liquid_mask, outline
from perception_sim.shards import write_shards

TRAINING, BENCHMARK, CAMERA = range(3)
"""The first word of a scene's seed, so that these three never share a scene."""
SCENES_PER_SHARD = 10

_CLOSE_UPS, _FAR_VIEWS = 10, 4
_SCENES_PER_FAR_VIEW = 2
_WIDEST_FOCAL = 240.0


@dataclass(frozen=True)
class Scene:
    vessel: Vessel
    water: Water
    layout: Layout
    view: View
    """With a focal length of 1000 pixels and no window yet."""
    glass: GlassScene

    def trace(self, view: View, rng: np.random.Generator, scattered_rays: int = 2) -> Trace:
        window = view.around(outline(self.vessel), 3)
        return self.glass.trace(view, window, int(rng.integers(1 << 31)), scattered_rays=scattered_rays)


def random_scene(rng: np.random.Generator, vessel: Vessel | None = None) -> Scene:
    vessel, water = vessel or random_vessel(rng), random_water(rng)
    widest = float(vessel.radii.max())
    wall = widest + log_uniform(rng, 0.04, 1.5)
    edge = wall + 0.1 if rng.random() < 0.2 else widest + log_uniform(rng, 0.015, 0.5)
    layout = Layout(edge, wall, rng.normal(0, 0.25) * (rng.random() < 0.5))
    distance = max(log_uniform(rng, 0.22, 1.2), 1.5 * vessel.rim)
    lowest = -math.asin(min(0.12, 0.3 * vessel.rim / distance))
    elevation = lowest + (math.radians(36) - lowest) * rng.random() ** 1.7
    # Some cameras look at the cup; others are level, and see it low in the frame.
    turn = (rng.normal(0, 0.08) - 0.8 * elevation * rng.random() ** 2, rng.normal(0, 0.1), rng.normal(0, 0.02))
    view = View.towards(np.array([0, 0, vessel.rim / 2]), distance, elevation, turn, 1000.0, (0, 0))
    glass = GlassScene(surfaces(vessel, water, rng), layout, rng.uniform(1.46, 1.58))
    return Scene(vessel, water, layout, view, glass)


def framed(scene: Scene, rng: np.random.Generator, size: tuple[int, int], cup_height: float) -> View:
    """A view of `size` with the cup somewhere in it, about `cup_height` pixels tall if it fits."""
    box = cup_box(scene.view, scene.vessel)
    zoom = max(cup_height / box.height, _WIDEST_FOCAL / scene.view.focal)
    view = scene.view.zoomed(min(zoom, 0.9 * size[0] / box.width, 0.95 * size[1] / box.height))
    box = cup_box(view, scene.vessel)
    x, y = rng.uniform(0, (size[0] - box.width, size[1] - box.height))
    return view.window(box.x0 - x, box.y0 - y, *size)


def picture(scene: Scene, trace: Trace, rng: np.random.Generator, appearance: Appearance, close_up: bool) -> Sample:
    """One room and one finish for a traced view. Some hide the cup, or make it opaque."""
    view, vessel, water = trace.view, scene.vessel, scene.water
    room = random_room(rng, appearance, view, scene.layout, vessel, coloured=rng.random() < 0.12)
    if close_up and rng.random() < 0.35:
        room = with_furniture(room, rng, appearance)
    image = np.sqrt(room.paint(trace) * np.float32(rng.uniform(0.7, 1.3)))
    cup, liquid = _soft(body_mask(view, vessel, 0, vessel.rim)), _soft(liquid_mask(view, vessel, water.fill))
    box, rows = cup_box(view, vessel), front_rows(view, vessel, np.append(np.linspace(0, 1, 21), water.fill))
    visible = readable = rng.random() > 0.05
    if visible:
        finish.weather(image, rng, view, vessel, water, cup, liquid)
    else:
        finish.make_opaque(image, rng, appearance, cup, _soft(body_mask(view, vessel, vessel.rim - 1e-4, vessel.rim)))
    if rng.random() < (0.12 if close_up else 0.5):
        finish.add_clutter(image, rng, appearance, cup)
    if rng.random() < 0.2:
        clear = 1 - finish.add_occluder(image, rng, appearance, view, vessel)
        line = int(np.clip(rows[-1], 0, view.height - 1))
        visible = visible and (cup * clear).sum() > 0.35 * cup.sum()
        readable = visible and cup[line] @ clear[line] > 0.25 * cup[line].sum()
        cup, liquid = cup * clear, liquid * clear
    labels = Labels(close_up, visible, readable, *box, rows[-2], rows[-1], rows[0], fit_bend(rows[:-1]), water.fill)
    return Sample(to_bytes(image), to_bytes(liquid * visible), to_bytes(cup * visible), labels)


def cupless(rng: np.random.Generator, appearance: Appearance, size: tuple[int, int], close_up: bool) -> Sample:
    zoom = log_uniform(rng, 1, 3) if close_up else 1
    image = appearance.photo(rng, (int(size[0] * zoom), int(size[1] * zoom)))[-size[1] :, : size[0]].copy()
    nothing = np.zeros(size[::-1], np.float32)
    if rng.random() < 0.3:
        finish.add_clutter(image, rng, appearance, nothing)
    box = np.outer([-0.5, 0.5], STORED_SHARE) * size + np.divide(size, 2)
    return Sample(to_bytes(image), to_bytes(nothing), to_bytes(nothing), Labels(close_up, 0, 0, *box.ravel()))


def to_bytes(image: Image) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(np.maximum(image, 0), alpha=255), np.uint8)


def scene_samples(rng: np.random.Generator, appearance: Appearance, from_afar: bool = True) -> Iterator[Sample]:
    # Most pours go into a plain tumbler, so that is where precision pays.
    scene = random_scene(rng, drinking_glass(rng) if rng.random() < 0.2 else None)
    trace = scene.trace(_close_view(scene, rng), rng, scattered_rays=1)
    for _ in range(_CLOSE_UPS):
        yield _stretched(picture(scene, trace, rng, appearance, close_up=True))
    if from_afar:
        trace = scene.trace(framed(scene, rng, SAMPLE_SIZE, log_uniform(rng, 40, 200)), rng, scattered_rays=1)
        for _ in range(_FAR_VIEWS):
            yield picture(scene, trace, rng, appearance, close_up=False)
        yield cupless(rng, appearance, SAMPLE_SIZE, close_up=rng.random() < 0.5)


def render_dataset(
    out: Path, scenes: int, appearance: Path | None, seed: int = 0, workers: int = 0, minutes: float = 0
) -> list[Path]:
    """Write `scenes`, rounded up to whole shards, and return the shards that are complete."""
    Appearance(appearance)  # A wrong folder is refused here, and not by every worker.
    shards = range(math.ceil(scenes / SCENES_PER_SHARD))
    return write_shards(partial(_write_shard, appearance, seed), shards, out / f"seed_{seed}", workers, minutes)


def _write_shard(folder_of_appearance: Path | None, seed: int, number: int, folder: Path) -> None:
    # The shards are what runs in parallel.
    drjit.set_thread_count(1)
    cv2.setNumThreads(1)
    appearance = Appearance(folder_of_appearance)
    rng = np.random.default_rng([TRAINING, seed, number])
    scenes = (scene_samples(rng, appearance, scene % _SCENES_PER_FAR_VIEW == 0) for scene in range(SCENES_PER_SHARD))
    write_samples(chain.from_iterable(scenes), folder)


def _close_view(scene: Scene, rng: np.random.Generator) -> View:
    box = cup_box(scene.view, scene.vessel)
    pixels = math.prod(SAMPLE_SIZE) * math.prod(STORED_SHARE) * rng.uniform(0.5, 1.3)
    view = scene.view.zoomed(math.sqrt(pixels / (box.width * box.height)))
    box = cup_box(view, scene.vessel)
    width, height = box.width / STORED_SHARE[0], box.height / STORED_SHARE[1]
    return view.window((box.x0 + box.x1 - width) / 2, (box.y0 + box.y1 - height) / 2, width, height)


def _stretched(sample: Sample) -> Sample:
    images = (sample.rgb, sample.liquid_mask, sample.cup_mask)
    rgb, liquid, cup = (np.asarray(cv2.resize(image, SAMPLE_SIZE), np.uint8) for image in images)
    return Sample(rgb, liquid, cup, sample.labels.placed(np.divide(SAMPLE_SIZE, sample.rgb.shape[1::-1])))


def _soft(mask: NDArray[np.uint8]) -> Image:
    return finish.to_fraction(cv2.GaussianBlur(mask, (3, 3), 0.6))
