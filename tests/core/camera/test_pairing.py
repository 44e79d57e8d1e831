import math
import weakref

import numpy as np
import pytest

from perception_core.camera.pairing import MAX_WAITING, Pairer


def paired(colors, depths, depth_delay=0.0):
    """Each item is its stamp. Colour arrives when it is stamped."""
    pairer, pairs = Pairer(), []
    for arrival, is_color, stamp in sorted(
        [(t, True, t) for t in colors] + [(t + depth_delay, False, t) for t in depths]
    ):
        pairer.add(stamp, stamp, arrival, is_color)
        pairs += pairer.take(arrival)
    return pairs + pairer.take(math.inf), pairer


@pytest.mark.parametrize("delay", [-0.2, -0.001, 0.001, 0.2])
@pytest.mark.parametrize(("color_hz", "depth_hz"), [(30, 30), (30, 5), (15, 90), (30, 25), (5, 5)])
@pytest.mark.parametrize("shift", [0, 0.0002, -0.011])
def test_each_others_nearest_are_paired_whichever_arrives_first(color_hz, depth_hz, shift, delay):
    colors, depths = np.arange(0, 2, 1 / color_hz), np.arange(0, 2, 1 / depth_hz) + shift + 1e-6
    gaps = abs(colors[:, None] - depths)
    mutual = [(colors[i], depths[j]) for i, j in enumerate(gaps.argmin(1)) if gaps[:, j].argmin() == i]
    assert paired(colors, depths, delay)[0] == mutual


def test_equal_stamps_pair_without_waiting_for_another_picture():
    pairer = Pairer()
    pairer.add("depth", 1.0, 5.0, is_color=False)
    pairer.add("color", 1.0, 5.0, is_color=True)
    assert pairer.take(5.0) == [("color", "depth")]


def test_the_neighbour_of_a_lost_picture_does_not_stand_in():
    times = np.arange(10) / 30
    assert paired(np.delete(times, 5), np.delete(times, 6))[0] == [(t, t) for t in np.delete(times, [5, 6])]


@pytest.mark.parametrize("offset", [0.5, -0.5, 1.7e9])
@pytest.mark.parametrize("depth_hz", [30, 4])
def test_streams_on_different_clocks_state_their_offset(offset, depth_hz):
    pairs, pairer = paired(np.arange(0, 3, 1 / 30), np.arange(0, 3, 1 / depth_hz) + offset, -offset)
    assert (pairs, pairer.offset()) == ([], pytest.approx(offset, abs=1e-3))
    assert paired(np.arange(9.0), np.arange(9.0))[1].offset() is None


def test_pairing_goes_on_after_the_clock_jumps_back():
    pairer, pairs = Pairer(), []
    pairer.add("unmatched", 100.0, 0.0, is_color=False)
    for stamp in (100.2, 1.0, 1.1):
        for is_color in (True, False)[: 1 if stamp > 100 else 2]:
            pairer.add(stamp, stamp, 0.0, is_color)
            pairs += pairer.take(0.0)
    assert pairs == [(1.0, 1.0), (1.1, 1.1)]


def test_one_stream_alone_holds_bounded_memory():
    pairer, alive = Pairer(), []
    for index in range(200):
        alive.append(weakref.ref(picture := np.zeros(1)))
        pairer.add(picture, index / 30, index / 30, is_color=True)
        pairer.take(index / 30)
    assert sum(reference() is not None for reference in alive) <= MAX_WAITING
