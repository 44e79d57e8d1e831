import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="training needs the train extra")

from perception_core.cloth.batches import Batch, Frames  # noqa: E402
from perception_core.cloth.classifier import ClothClassifier, letterbox  # noqa: E402
from perception_core.cloth.dataset import Example  # noqa: E402
from perception_core.cloth.networks import ClothNetwork, Prediction, Student  # noqa: E402
from perception_core.cloth.parts import Part  # noqa: E402
from perception_core.cloth.train import distillation_loss, supervised_loss  # noqa: E402
from perception_core.errors import InputError  # noqa: E402
from perception_core.resources import models_dir  # noqa: E402
from perception_core.training.export import load_weights  # noqa: E402

CPU = torch.device("cpu")


def test_a_warm_start_reproduces_the_shipped_model():
    network = ClothNetwork(pretrained=False)
    load_weights(network, models_dir() / "cloth", "cloth")
    frame = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (256, 192))
    logits = Student(network).eval()(torch.from_numpy(letterbox(frame)).permute(2, 0, 1)[None] / 255).logits
    expected = ClothClassifier().classify(frame).probabilities
    np.testing.assert_allclose(logits.softmax(1)[0, :10].detach(), expected, rtol=0.01, atol=1e-5)


def test_parts_move_with_the_picture(tmp_path):
    parts = np.full((144, 256), Part.TABLE, np.uint8)
    parts[30:90, 20:100] = Part.CLOTH_LYING
    cv2.imwrite(str(tmp_path / "a_parts.png"), parts)
    cv2.imwrite(str(tmp_path / "a.jpg"), np.where(parts == Part.TABLE, 30, 230).astype(np.uint8))
    torch.manual_seed(0)
    batch = Frames([Example(tmp_path / "a.jpg", 0)], CPU).augmented(12)
    brightness, cloth = batch.images.mean(1)[:, 2::4, 2::4], batch.parts == Part.CLOTH_LYING
    for grey, mask in zip(brightness, cloth, strict=True):
        assert np.corrcoef(grey.flatten(), mask.flatten())[0, 1] > 0.8
    assert 0 < cloth.chunk(2, dim=2)[0].any(2).any(1).sum() < 12  # some are flipped


def test_a_corrupt_image_is_named(tmp_path):
    (tmp_path / "a.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=r"a\.jpg"):
        Frames([Example(tmp_path / "a.jpg", 0)], CPU)


def test_losses_need_no_parts_and_vanish_on_agreement():
    torch.manual_seed(0)
    one, other = (Prediction(torch.randn(2, 11), torch.randn(2, 9, 8, 8), torch.randn(2, 16, 2, 2)) for _ in range(2))
    batch = Batch(torch.zeros(2, 3, 32, 32), torch.zeros(2, 8, 8, dtype=torch.long), torch.tensor([0, 4]))
    assert supervised_loss(one, batch) == supervised_loss(one._replace(parts=other.parts), batch)
    assert distillation_loss(one, one, batch) == pytest.approx(0, abs=1e-5)
    assert distillation_loss(one, other, batch) > 1
