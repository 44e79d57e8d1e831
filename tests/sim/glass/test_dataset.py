from dataclasses import replace

import numpy as np
import pytest

from perception_core.liquid.geometry import fill_from_rows
from perception_core.liquid.samples import SAMPLE_SIZE
from perception_sim.appearance import Appearance
from perception_sim.glass.dataset import cupless, framed, random_scene, scene_samples
from perception_sim.glass.room import random_room
from perception_sim.glass.view import liquid_mask


def test_labels_agree_with_each_other_and_with_the_masks():
    samples = list(scene_samples(np.random.default_rng(3), Appearance()))
    assert {sample.rgb.shape[1::-1] for sample in samples} == {SAMPLE_SIZE}
    assert {sample.labels.close_up for sample in samples} == {0, 1}
    readable = [sample for sample in samples if sample.labels.readable]
    assert len(readable) > 5
    for sample in readable:
        labels = sample.labels
        fill = fill_from_rows(labels.rim_row, labels.surface_row, labels.bottom_row, labels.bend)
        assert fill == pytest.approx(labels.fill, abs=0.01)
        rows, columns = np.nonzero(sample.cup_mask > 127)
        assert labels.y0 - 2 <= rows.min() <= rows.max() <= labels.y1 + 2
        assert labels.x0 - 2 <= columns.min() <= columns.max() <= labels.x1 + 2


def test_the_liquid_mask_is_where_dyed_water_shows():
    rng = np.random.default_rng(3)
    scene = random_scene(rng)
    trace = scene.trace(framed(scene, rng, (120, 160), 140), rng)
    room = random_room(rng, Appearance(), trace.view, scene.layout, scene.vessel)
    clear, dyed = (replace(room, water_tint=np.full(3, tint)).paint(trace).sum(2) for tint in (1.0, 0.3))
    shown, mask = dyed < 0.6 * clear, liquid_mask(trace.view, scene.vessel, scene.water.fill) > 0
    assert (shown & mask).sum() / (shown | mask).sum() > 0.8


def test_a_cupless_picture_has_no_cup():
    sample = cupless(np.random.default_rng(0), Appearance(), (64, 48), close_up=True)
    assert sample.rgb.shape == (48, 64, 3)
    assert not (sample.labels.cup)
    assert not (sample.cup_mask.any())
    assert not (sample.liquid_mask.any())
