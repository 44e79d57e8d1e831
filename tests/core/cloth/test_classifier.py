import shutil

import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.states import CLASSES, DESCRIPTIONS, STATES, UNKNOWN
from perception_core.errors import InputError
from perception_core.files import read_yaml, write_yaml


@pytest.fixture(scope="module")
def classifier():
    return ClothClassifier(threads=1)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def test_every_class_has_a_description():
    assert tuple(DESCRIPTIONS) == CLASSES


@pytest.mark.parametrize("level", [0, 20, 128, 255])
def test_a_covered_or_dazzled_lens_is_unknown(classifier, level):
    reading = classifier.classify(np.full((480, 640, 3), level, np.uint8))
    assert reading.state == UNKNOWN
    assert reading.confidence == pytest.approx(1 - reading.probabilities.sum(), abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (1080, 1920)])
def test_any_frame_size_gives_probabilities(classifier, shape):
    probabilities = classifier.classify(noise(*shape)).probabilities
    assert (probabilities.shape, probabilities.dtype) == ((len(STATES),), np.float32)
    assert 0 <= probabilities.sum() <= 1.00001


def test_a_region_reads_as_its_crop_does_whatever_came_before(classifier):
    frame = noise(300, 400)
    first = classifier.classify(frame, Box(40, 30, 240, 200)).probabilities
    assert not np.array_equal(classifier.classify(frame).probabilities, first)
    np.testing.assert_array_equal(classifier.classify(frame[30:200, 40:240].copy()).probabilities, first)


@pytest.mark.parametrize("frame", [noise(8, 8)[..., 0], noise(8, 8) / 255, noise(0, 8), np.zeros((8, 8, 4), np.uint8)])
def test_a_frame_that_is_not_rgb_is_refused(classifier, frame):
    with pytest.raises(InputError, match="uint8 RGB"):
        classifier.classify(frame)


def test_a_model_with_other_classes_is_refused(classifier, tmp_path):
    folder = shutil.copytree(classifier.model.folder, tmp_path / "model")
    write_yaml(folder / "card.yaml", read_yaml(folder / "card.yaml") | {"classes": list(CLASSES[::-1])})
    with pytest.raises(InputError, match="must list the classes S1, S2"):
        ClothClassifier(folder)
