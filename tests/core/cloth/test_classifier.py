import shutil
from contextlib import closing

import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.cloth.calibration import softmax
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.overlay import draw_overlay
from perception_core.cloth.states import CLASSES, DESCRIPTIONS, STATES, UNKNOWN
from perception_core.errors import InputError
from perception_core.files import read_yaml, write_yaml
from perception_sim.cloth.camera import ClothCamera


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


def test_the_activation_maps_explain_the_network_and_lie_over_the_cloth(classifier):
    with closing(ClothCamera(0, (320, 240), "fold_two_hands")) as camera:
        scene, _ = camera.frame(0)
    frame = np.pad(scene, ((100, 50), (400, 0), (0, 0)))
    maps, window = classifier.classify(frame, Box(400, 100, 720, 340)).activations
    np.testing.assert_allclose(
        softmax(maps.mean(axis=(1, 2))), classifier.looks(scene)[1].outputs["probabilities"], atol=1e-4
    )
    assert 400 < window.x0 < 560 < window.x1 < 720
    assert 100 < window.y0 < 270 < window.y1


def test_a_model_folder_of_release_0_1_reads_as_it_did(tmp_path):
    """Those had a 192x128 input, one output and no look weights. This network scores S1 to S3 by the mean colour."""
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    graph = """<ir_version: 10, opset_import: ["" : 18]>
        old (uint8[1, 128, 192, 3] image) => (float[1, 11] probabilities)
        <int64[2] axes = {1, 2}, int64[4] pads = {0, 0, 0, 8}> {
            pixels = Cast <to = 1> (image)
            colour = ReduceMean <keepdims = 0> (pixels, axes)
            logits = Pad(colour, pads)
            probabilities = Softmax(logits)
        }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "model.onnx")
    write_yaml(tmp_path / "card.yaml", {"format_version": 1, "skill": "cloth", "classes": list(CLASSES)})
    frame = np.full((256, 192, 3), (0, 6, 2), np.uint8)  # fills half of the input
    reading = ClothClassifier(tmp_path).classify(frame)
    assert (reading.state, reading.confidence) == ("S2", pytest.approx(np.e**3 / (np.e**3 + np.e + 9)))
    assert draw_overlay(frame, reading).shape == frame.shape


def test_a_model_with_other_classes_is_refused(classifier, tmp_path):
    folder = shutil.copytree(classifier.model.folder, tmp_path / "model")
    write_yaml(folder / "card.yaml", read_yaml(folder / "card.yaml") | {"classes": list(CLASSES[::-1])})
    with pytest.raises(InputError, match="must list the classes S1, S2"):
        ClothClassifier(folder)
