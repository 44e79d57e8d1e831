import cv2
import numpy as np
import pytest

from perception_core.errors import InputError
from perception_core.liquid.samples import SAMPLE_SIZE, Labels, Sample, read_mask, read_samples, write_samples

LABELS = Labels(1, 1, 1, 27, 42, 133, 278, 60, 150.25, 260, 0.02, 0.57)


@pytest.fixture
def shard(tmp_path):
    folder = tmp_path / "shard_000000"
    folder.mkdir()
    mask = np.zeros(SAMPLE_SIZE[::-1], np.uint8)
    write_samples([Sample(np.full((*mask.shape, 3), (200, 100, 30), np.uint8), mask, ~mask, LABELS)] * 2, folder)
    return folder


def test_samples_come_back_as_written(shard):
    assert {"rgb_1.jpg", "liquid_mask_1.jpg", "cup_mask_1.jpg"} < {path.name for path in shard.iterdir()}
    _, last = (stored.load() for stored in read_samples(shard.parent))
    pixel = np.dstack([last.rgb, last.liquid_mask, last.cup_mask])[100, 100]
    np.testing.assert_allclose(pixel, (200, 100, 30, 0, 255), atol=3)
    assert last.labels == LABELS


def test_an_unfinished_shard_is_not_read(shard):
    shard.rename(shard.with_name(".shard_000000"))
    with pytest.raises(InputError, match="holds no samples"):
        read_samples(shard.parent)


@pytest.mark.parametrize("content", [b"", b"not a picture"])
def test_a_damaged_picture_is_named(shard, content):
    (shard / "cup_mask_1.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"cup_mask_1\.jpg"):
        read_samples(shard)[1].load()


def test_a_damaged_label_is_named(shard):
    (shard / "labels.csv").write_text((shard / "labels.csv").read_text().replace("150.25", "half"))
    with pytest.raises(InputError, match="sample 0 is not a number"):
        read_samples(shard)


@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), np.uint16(1), np.uint16(65535)])
def test_a_lossless_mask_may_mark_the_liquid_by_any_value(tmp_path, value):
    cv2.imwrite(str(tmp_path / "mask.png"), np.eye(4, dtype=value.dtype) * value)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png", np.zeros((4, 4, 3), np.uint8)), 255 * np.eye(4))
