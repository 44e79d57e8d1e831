import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="training needs the train extra")

from perception_core.cloth.batches import Batch, draw, paper_crop, two_looks  # noqa: E402
from perception_core.cloth.classifier import ClothClassifier  # noqa: E402
from perception_core.cloth.losses import distillation_loss, supervised_loss  # noqa: E402
from perception_core.cloth.networks import ClothNetwork, Prediction, Trainee, input_size  # noqa: E402
from perception_core.cloth.parts import PARTS_STRIDE, Part  # noqa: E402
from perception_core.cloth.recipes import METHODS  # noqa: E402
from perception_core.cloth.samples import load_samples  # noqa: E402
from perception_core.cloth.sequences import Example, Pictures  # noqa: E402
from perception_core.errors import InputError  # noqa: E402
from perception_core.training.export import load_weights  # noqa: E402

OURS = METHODS["two-looks"]


def samples(image):
    return load_samples([Pictures(image.parent, "cloth", [Example(image, "S1")], False)], None)


def test_a_warm_start_reproduces_the_shipped_model():
    model, network = ClothClassifier().model, ClothNetwork(OURS.backbone, False, OURS.size)
    load_weights(network, model.folder, "cloth")
    frames = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), OURS.size)[None]
    for found, expected in zip(network.eval()(torch.from_numpy(frames)), model(frames).values(), strict=True):
        np.testing.assert_allclose(found.detach(), expected, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize(
    "backbone",
    ["efficientnet_b0", "resnet50", "resnext50_32x4d", "deit_tiny_patch16_224", "swin_s3_tiny_224", "convnext_atto"],
)
def test_any_kind_of_backbone_gives_activation_and_parts_maps(backbone):
    width, height = size = input_size(backbone, OURS.size)
    with torch.device("meta"):
        trainee = Trainee(ClothNetwork(backbone, False, size), keep_filters=True)
        found = trainee(torch.zeros(2, height, width, 3, dtype=torch.uint8))
    assert found.logits.shape == (2, 11)
    assert found.activations.shape[2] * width == found.activations.shape[3] * height
    assert found.parts.shape == (2, len(Part), height // PARTS_STRIDE, width // PARTS_STRIDE)
    trained = [weight.numel() for weight in trainee.parameters() if weight.requires_grad]
    assert sum(trained) > 0.9 * sum(weight.numel() for weight in trainee.parameters())


@pytest.mark.parametrize("augmentation", [two_looks, paper_crop])
def test_parts_move_with_the_picture(tmp_path, augmentation):
    parts = np.full((144, 256), Part.TABLE, np.uint8)
    parts[30:110, 20:140] = Part.CLOTH_LYING
    cv2.imwrite(str(tmp_path / "a_parts.png"), parts)
    cv2.imwrite(str(tmp_path / "a.jpg"), np.where(parts == Part.TABLE, 30, 230).astype(np.uint8))
    (sample,) = samples(tmp_path / "a.jpg")
    frames, shares = map(
        np.stack, zip(*(draw(sample, OURS.size, augmentation, seed) for seed in range(24)), strict=True)
    )
    cloth, brightness = shares[:, Part.CLOTH_LYING], frames.reshape(24, 16, 8, 20, -1).mean(axis=(2, 4))
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert np.corrcoef(brightness.ravel(), cloth.ravel())[0, 1] > 0.9
    assert 0 < np.sum(cloth[..., :10].sum(axis=(1, 2)) > cloth[..., 10:].sum(axis=(1, 2))) < 24  # some are flipped


def test_a_corrupt_image_is_named(tmp_path):
    (tmp_path / "a.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=r"a\.jpg"):
        samples(tmp_path / "a.jpg")


def test_losses_need_no_parts_and_vanish_on_agreement():
    torch.manual_seed(0)
    shapes = (2, 11, 2, 2), (2, len(Part), 8, 8), (2, 16, 2, 2)
    one, other = (Prediction(*map(torch.randn, shapes)) for _ in range(2))
    batch = Batch(torch.zeros(2, 64, 64, 3), torch.zeros(shapes[1]), torch.tensor([0, 4]))
    batch.parts[:, Part.PADDING] = 1
    assert supervised_loss(one, batch) == supervised_loss(one._replace(parts=other.parts), batch)
    assert distillation_loss(one, one, batch) == pytest.approx(0, abs=1e-5)
    assert distillation_loss(one, other, batch) > 1
