from dataclasses import replace

import numpy as np
import pytest

from perception_sim.glass.surfaces import Water, random_water, surfaces
from perception_sim.glass.vessel import KINDS, Vessel, drinking_glass, random_vessel


def test_a_cylinder_holds_its_textbook_volume():
    cylinder = Vessel("beaker", np.linspace(0, 0.11, 9), np.full(9, 0.032), 0.002, 0.01, 1e-6, 1e-6, 0, np.ones(96))
    assert cylinder.volumes(np.linspace(0, 1, 50))[-1] == pytest.approx(np.pi * 0.03**2 * 0.1, rel=1e-4)


def test_drinking_glasses_hold_250_to_450_ml():
    volumes = [drinking_glass(np.random.default_rng(seed)).volumes(np.linspace(0, 1, 100))[-1] for seed in range(30)]
    assert 250e-6 <= min(volumes) < max(volumes) <= 450e-6


def test_every_kind_is_drawn_and_has_finite_surfaces():
    kinds = set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        vessel = random_vessel(rng)
        kinds.add(vessel.kind)
        assert all(np.isfinite(grid).all() for _, _, grid in surfaces(vessel, random_water(rng), rng))
    assert kinds == set(KINDS)


def test_water_wets_the_wall_up_to_its_level_and_no_further():
    rng = np.random.default_rng(0)
    glass = drinking_glass(rng)
    grids = {(behind, before): grid for behind, before, grid in surfaces(glass, Water(0.4), rng)}
    wet, top = grids["glass", "water"], grids["water", "air"]
    np.testing.assert_allclose(wet[0], top[0], atol=1e-9)
    np.testing.assert_allclose(wet[0], grids["glass", "air"][-1], atol=1e-9)
    assert top[-1, 0, 2] == pytest.approx(glass.level(0.4), abs=3e-4)


def test_an_empty_vessel_has_no_water():
    rng = np.random.default_rng(0)
    assert [surface[:2] for surface in surfaces(drinking_glass(rng), Water(0), rng)] == [("glass", "air")]


@pytest.mark.parametrize("fillet", [0.005713935689572161, 0.0015167284706571402])
def test_a_fillet_whose_square_rounds_unevenly_gives_no_nan(fillet):
    glass = replace(drinking_glass(np.random.default_rng(0)), outer_fillet=fillet, inner_fillet=fillet)
    assert np.isfinite([glass.outer_radius([0.0]), glass.inner_radius([glass.bottom])]).all()
