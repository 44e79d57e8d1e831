import numpy as np
import pytest

from perception_core.liquid.augmentation import augmented
from perception_core.liquid.geometry import CROP_SIZE, STRIDE
from perception_core.liquid.samples import SAMPLE_SIZE, Labels, Sample


@pytest.mark.parametrize("close_up", [0, 1])
def test_labels_move_with_the_pixels(close_up):
    rgb = np.zeros((*SAMPLE_SIZE[::-1], 3), np.uint8)
    liquid, cup = np.zeros((2, *SAMPLE_SIZE[::-1]), np.uint8)
    liquid[146:154, 50:80], cup[130:210, 55:75] = 255, 255
    labels = Labels(close_up, 1, 1, 30, 70, 100, 270, rim_row=80, surface_row=150, bottom_row=260)

    def middle(mask, axis):
        profile = mask.sum(axis)
        return profile @ ((np.arange(len(profile)) + 0.5) * STRIDE) / profile.sum()

    for seed in range(40):
        made = augmented(Sample(rgb, liquid, cup, labels), rgb, np.random.default_rng(seed))
        assert made.rgb.shape[1::-1] == CROP_SIZE
        assert middle(made.liquid_mask, 1) == pytest.approx(made.labels.surface_row, abs=0.4)
        assert middle(made.cup_mask, 0) == pytest.approx((made.labels.x0 + made.labels.x1) / 2, abs=0.4)
