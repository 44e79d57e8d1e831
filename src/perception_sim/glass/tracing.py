"""Mitsuba follows rays through the glass once; any number of rooms can then be painted onto where they land.

The table, the wall and a dome glow with their own coordinates: red is `surface * SPAN + SPAN / 2 + a`, green is
`SPAN / 2 + b` and blue is 1. Every interface dims a ray by a known step. So the colour of a single ray tells where it
landed, and how many walls of glass and of water it crossed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mitsuba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_sim.glass.surfaces import Surface
from perception_sim.glass.vessel import Array
from perception_sim.glass.view import View

mitsuba.set_variant("scalar_rgb")

TABLE, WALL, DOME = range(3)
"""Their coordinates are x and y, x and z (metres), and turns of azimuth and half turns from the zenith."""
WATER_STEP = 64
MAX_BOUNCES = 20
_SPAN = 16.0
_DOME_RADIUS = 5.0
# One unjittered stratum is always 0.5: the middle of the pixel, and reflection only where it is over half.
_LIKELIER_WAY = {"type": "stratified", "jitter": False}


@dataclass(frozen=True)
class Layout:
    """Metres behind the vessel's axis."""

    table_edge: float
    wall: float
    table_turn: float = 0.0
    """Radians about the vertical."""


@dataclass(frozen=True)
class Landings:
    """Square blocks of `per_side` by `per_side` rays make up each pixel."""

    surface: NDArray[np.uint8]
    a: NDArray[np.float32]
    b: NDArray[np.float32]
    crossings: NDArray[np.uint16]
    """`WATER_STEP` for each boundary of the water, and 1 for each other."""
    per_side: int


@dataclass(frozen=True)
class Trace:
    """A view, traced.

    `main` takes the likelier way at every interface, so it has no noise, but it lacks the faint reflections.
    `scattered` takes either way at random, inside `window`. Lamps would speckle that, so their glints come from
    `glints`, for which the near wall and then the far one is a mirror.
    """

    view: View
    main: Landings
    window: View
    scattered: Landings
    glints: tuple[Landings, ...]


class GlassScene:
    def __init__(self, surfaces: Sequence[Surface], layout: Layout, glass_index: float = 1.5) -> None:
        index = {"air": 1.0, "water": 1.333, "glass": glass_index}
        shapes = [_room(layout)]
        for behind, before, grid in surfaces:
            # Bubbles and droplets are too small to tint a ray.
            step = WATER_STEP if "water" in (behind, before) and grid.ndim == 3 else 1
            dielectric = {"type": "dielectric", "int_ior": index[behind], "ext_ior": index[before]}
            dielectric["specular_transmittance"] = _grey(2 ** (-step / WATER_STEP))
            points, faces = grid.reshape(-1, 3), _faces(grid.shape, True)
            near = points[faces[:, 0], 1] < 0
            parts = [faces[near], faces[~near]] if len(shapes) == 1 else [faces]
            shapes += [_mesh(points, _normals(grid), part, bsdf=dielectric) for part in parts]
        self._walls = shapes[1:3]
        self._mirror = mitsuba.load_dict({"type": "twosided", "side": {"type": "conductor"}}, parallel=False)
        integrator = {"type": "path", "max_depth": MAX_BOUNCES, "rr_depth": MAX_BOUNCES + 1}
        named = {f"shape_{number}": shape for number, shape in enumerate(shapes)}
        self._scene = mitsuba.load_dict({"type": "scene", "integrator": integrator, **named}, parallel=False)

    def trace(self, view: View, window: View, seed: int, main_rays: int = 2, scattered_rays: int = 2) -> Trace:
        """The counts of rays are per side of a pixel."""
        glints = []
        for wall in self._walls:
            glass = wall.bsdf()
            wall.set_bsdf(self._mirror)
            glints.append(self._landings(window, 1, _LIKELIER_WAY, seed))
            wall.set_bsdf(glass)
        scattered = self._landings(window, scattered_rays, {"type": "independent"}, seed)
        return Trace(view, self._landings(view, main_rays, _LIKELIER_WAY, seed), window, scattered, tuple(glints))

    def _landings(self, view: View, per_side: int, sampler: dict[str, Any], seed: int) -> Landings:
        sensor = _sensor(view.zoomed(per_side), {**sampler, "sample_count": 1})
        red, green, blue = np.moveaxis(
            np.array(mitsuba.render(self._scene, sensor=sensor, seed=mitsuba.UInt32(seed))), -1, 0
        )
        # A ray that is trapped in the glass, or slips through a seam, is sent to the dome.
        lost = blue < 1e-7
        blue[lost], red[lost], green[lost] = 1, (DOME + 0.5) * _SPAN, _SPAN / 2 + 0.5
        surface = np.floor((coded := red / blue) / _SPAN)
        crossings = np.clip(np.rint(-WATER_STEP * np.log2(blue)), 0, WATER_STEP * MAX_BOUNCES).astype(np.uint16)
        a, b = coded - (surface + 0.5) * _SPAN, green / blue - _SPAN / 2
        return Landings(np.clip(surface, 0, DOME).astype(np.uint8), a, b, crossings, per_side)


def _sensor(view: View, sampler: dict[str, Any]) -> Any:
    half = max(-view.left, -view.top, view.left + view.width, view.top + view.height)
    film = {
        "type": "hdrfilm",
        "width": 2 * half,
        "height": 2 * half,
        "crop_offset_x": half + view.left,
        "crop_offset_y": half + view.top,
        "crop_width": view.width,
        "crop_height": view.height,
        "rfilter": {"type": "box"},
    }
    pose = mitsuba.ScalarTransform4f().look_at(view.position, view.position + view.axes[2], -view.axes[1])
    fov = float(np.degrees(2 * np.arctan(half / view.focal)))
    sensor = {"type": "perspective", "fov": fov, "to_world": pose, "film": film, "sampler": sampler}
    return mitsuba.load_dict(sensor, parallel=False)


def _room(layout: Layout) -> Any:
    cos, sin = np.cos(layout.table_turn), np.sin(layout.table_turn)
    x, y = np.meshgrid([-1.5, 1.5], [-1.5, layout.table_edge])
    table = np.stack([cos * x - sin * y, sin * x + cos * y, np.full_like(x, -1e-4)], -1)
    x, z = np.meshgrid([-3.0, 3.0], [-3.0, 0.5 + 1.5 * layout.wall])
    wall = np.stack([x, np.full_like(x, layout.wall), z], -1)
    turns, descent = np.meshgrid(np.linspace(0, 1, 17), np.linspace(0, 1, 9))
    ring = np.sin(np.pi * descent)
    up = np.stack([ring * np.cos(2 * np.pi * turns), ring * np.sin(2 * np.pi * turns), np.cos(np.pi * descent)], -1)
    parts: dict[int, tuple[Array, ArrayLike, Array, Array]] = {
        TABLE: (table, (0, 0, 1), table[..., 0], table[..., 1]),
        WALL: (wall, (0, -1, 0), x, z),
        DOME: (_DOME_RADIUS * up, -up, turns, descent),
    }
    points: list[Array] = []
    normals, faces, colours = [], [], []
    for surface, (grid, normal, a, b) in parts.items():
        faces.append(_faces(grid.shape, False) + sum(map(len, points)))
        points.append(grid.reshape(-1, 3))
        normals.append(np.broadcast_to(normal, grid.shape).reshape(-1, 3))
        colours.append(np.stack([(surface + 0.5) * _SPAN + a, _SPAN / 2 + b, np.ones_like(a)], -1).reshape(-1, 3))
    # A black mirror ends the path without the search for lights that a diffuse surface would start.
    black = {"type": "conductor", "specular_reflectance": _grey(0.0)}
    glow = {"type": "area", "radiance": {"type": "mesh_attribute", "name": "vertex_color"}}
    mesh = _mesh(np.vstack(points), np.vstack(normals), np.vstack(faces), bsdf=black, emitter=glow)
    mesh.add_attribute("vertex_color", 3, np.vstack(colours).ravel().tolist())
    return mesh


def _grey(value: float) -> dict[str, Any]:
    return {"type": "uniform", "value": value}


def _mesh(points: Array, normals: Array, faces: NDArray[np.int64], **plugins: dict[str, Any]) -> Any:
    properties = mitsuba.Properties()
    for name, plugin in plugins.items():
        properties[name] = mitsuba.load_dict(plugin, parallel=False)
    mesh = mitsuba.Mesh("surface", len(points), len(faces), properties, has_vertex_normals=True)
    buffers = mitsuba.traverse(mesh)
    buffers["vertex_positions"] = points.astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers["vertex_normals"] = normals.astype(np.float32).ravel()
    # Not `buffers.update()`: that would replace these normals with Mitsuba's own.
    mesh.recompute_bbox()
    return mesh


def _normals(grid: Array) -> Array:
    normals = np.cross(np.roll(grid, -1, -2) - np.roll(grid, 1, -2), np.gradient(grid, axis=-3)).reshape(-1, 3)
    normals[:, 2] += 1e-20
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))


def _faces(shape: tuple[int, ...], closed: bool) -> NDArray[np.int64]:
    index = np.arange(np.prod(shape[:-1])).reshape(shape[:-1])
    if closed:
        index = np.concatenate([index, index[..., :1]], -1)
    a, b, c, d = index[..., :-1, :-1], index[..., :-1, 1:], index[..., 1:, 1:], index[..., 1:, :-1]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
