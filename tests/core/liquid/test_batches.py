import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from perception_core.liquid.batches import augmented  # noqa: E402
from perception_core.liquid.geometry import CROP_SIZE, STRIDE  # noqa: E402
from perception_core.liquid.samples import SAMPLE_SIZE, Labels  # noqa: E402


@pytest.mark.parametrize("close_up", [0, 1])
def test_labels_move_with_the_pixels(close_up):
    torch.manual_seed(0)
    pixels = torch.zeros(24, *SAMPLE_SIZE[::-1], 5, dtype=torch.uint8)
    pixels[:, 140:160, 50:80, 3] = 255
    pixels[:, 130:210, 55:75, 4] = 255
    labels = Labels(close_up, 1, 1, 30, 70, 100, 270, rim_row=80, surface_row=150, bottom_row=260)
    batch = augmented(pixels, torch.tensor([labels] * 24, dtype=torch.float32))
    assert batch.images.shape[2:] == CROP_SIZE[::-1]

    def middle(masks, axis):
        profile = masks.sum(axis)
        return profile @ ((torch.arange(profile.shape[1]) + 0.5) * STRIDE) / profile.sum(1)

    liquid, cup = batch.masks.unbind(1)
    torch.testing.assert_close(middle(liquid, 2), batch.rows[:, 1], atol=0.3, rtol=0)
    torch.testing.assert_close(torch.stack([middle(cup, 1), middle(cup, 2)], 1), batch.centres, atol=0.3, rtol=0)
