import numpy as np
import pytest

from perception_core.errors import InputError
from perception_core.liquid.level import LevelEstimator
from perception_sim.glass.camera import CupCamera

TINY = (96, 72)


@pytest.fixture(scope="module")
def camera():
    """The demo's own, so that it is rendered once for all."""
    return CupCamera(0)


def test_volume_and_fill_are_inverses(camera):
    assert camera.volume_at(0) == 0
    assert 250e-6 <= camera.volume_at(1) <= min(450e-6, np.pi * camera.rim_radius**2 * camera.inner_height)
    assert camera.fill_at(camera.volume_at(0.37)) == pytest.approx(0.37)
    assert camera.fill_at(1.0) == 1
    assert camera.inner_height < camera.rim_height


def test_each_frame_has_fresh_noise_and_only_a_flow_shows_a_stream(camera):
    rng = np.random.default_rng(0)
    first, second, pouring = (camera.frame(0.5, flow, rng) for flow in (0, 0, 1e-5))
    assert (first.shape, first.dtype) == ((480, 640, 3), np.uint8)
    assert 1 < np.std(first - second.astype(int)) < 4
    assert np.abs(first - second.astype(int))[:100].max() < 25 < np.abs(first - pouring.astype(int))[:100].max()


def test_the_level_rises_evenly_between_the_rendered_ones(camera):
    rng, estimator, fills = np.random.default_rng(0), LevelEstimator(), np.linspace(0.4, 0.6, 21)
    rows = [estimator.measure(camera.frame(fill, 0, rng)).surface_row for fill in fills]
    slope, offset = np.polyfit(fills, rows, 1)
    assert np.abs((rows - offset) / slope - fills).max() < 0.005


def test_pictures_are_cached_and_a_damaged_cache_is_rendered_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def frame():
        return CupCamera(1, TINY).frame(0.5, 1e-5, np.random.default_rng(0))

    first = frame()
    (cache,) = tmp_path.rglob("*.npz")
    written = cache.stat().st_mtime_ns
    np.testing.assert_array_equal(frame(), first)
    assert cache.stat().st_mtime_ns == written
    cache.write_bytes(cache.read_bytes()[:1000])
    np.testing.assert_array_equal(frame(), first)


@pytest.mark.parametrize(("seed", "size"), [(-1, TINY), (0, (0, 0)), (0, (10**5, 10**5))])
def test_an_impossible_camera_is_refused(seed, size):
    with pytest.raises(InputError):
        CupCamera(seed, size)
