import numpy as np
import pytest

from perception_sim.glass.surfaces import Water, surfaces
from perception_sim.glass.tracing import TABLE, WALL, WATER_STEP, GlassScene, Layout
from perception_sim.glass.vessel import Vessel
from perception_sim.glass.view import View

RADIUS, THICKNESS, DISTANCE, LAYOUT = 0.035, 0.002, 0.4, Layout(table_edge=0.2, wall=0.3)


def traced(fill, elevation=0.0, turn=(0, 0, 0)):
    rng = np.random.default_rng(0)
    heights = np.linspace(0, 0.12, 40)
    glass = Vessel("tumbler", heights, np.full(40, RADIUS), THICKNESS, 0.01, 0.002, 0.002, 0, np.ones(96))
    view = View.towards(np.array([0, 0, 0.06]), DISTANCE, elevation, turn, 240.0, (100, 100)).window(3, -5, 91, 99)
    return GlassScene(surfaces(glass, Water(fill), rng), LAYOUT).trace(view, view, seed=0, main_rays=1)


def test_rays_land_where_the_view_projects():
    trace = traced(0.5, elevation=0.2, turn=(0.02, -0.05, 0.1))
    rays = trace.main
    centres = np.indices(rays.a.shape)[::-1].transpose(1, 2, 0) + 0.5
    on_table = np.stack([rays.a, rays.b, 0 * rays.a], -1)
    on_wall = np.stack([rays.a, np.full_like(rays.a, LAYOUT.wall), rays.b], -1)
    for surface, points in ((TABLE, on_table), (WALL, on_wall)):
        direct = (rays.surface == surface) & (rays.crossings == 0)
        assert direct.sum() > 500
        assert np.median(np.abs(trace.view.project(points[direct]) - centres[direct]).max(1)) < 0.1


@pytest.mark.parametrize(("fill", "inside", "crossings"), [(0, 1.0, 4), (0.9, 1.333, 2 * WATER_STEP + 2)])
def test_rays_obey_snells_law(fill, inside, crossings):
    trace = traced(fill)
    row, column = -trace.view.top, 10 - trace.view.left
    heading = np.arctan(10.5 / trace.view.focal)
    # In concentric cylinders, a ray's distance from the axis times the index stays the same.
    miss = DISTANCE * np.sin(heading)
    inner = RADIUS - THICKNESS
    angles = np.arcsin(miss / np.array([RADIUS, 1.5 * RADIUS, 1.5 * inner, inside * inner]))
    heading -= 2 * angles @ (1, -1, 1, -1)
    assert trace.main.a[row, column] == pytest.approx(miss / np.cos(heading) + LAYOUT.wall * np.tan(heading), abs=1e-3)
    assert trace.main.crossings[row, column] == crossings


def test_scattered_rays_are_reflected_as_often_as_fresnel_says():
    rays = traced(0).scattered
    assert (rays.surface[70:130, 80:110] != WALL).mean() == pytest.approx(4 * 0.04 / (1 + 3 * 0.04), abs=0.03)
