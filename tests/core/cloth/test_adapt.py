import shutil
from contextlib import closing

import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.cloth.adapt import adapt
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.sequences import LabelledFrame
from perception_core.errors import InputError
from perception_sim.cloth.camera import ClothCamera

# No network knows these, so only adaptation can get them right.
RENAMED = {"S4": "S10", "S5": "S6"}


def film(camera, script, names=None):
    camera.perform(script)
    frames = (camera.frame(seconds) for seconds in np.arange(0, camera.duration, 0.2))
    named = ((rgb, names.get(state) if names else state) for rgb, state in frames)
    return [LabelledFrame(number, rgb, state) for number, (rgb, state) in enumerate(named) if state]


def accuracy(classifier, frames):
    return np.mean([classifier.classify(frame.rgb).state == frame.state for frame in frames])


@pytest.fixture(scope="module")
def takes():
    with closing(ClothCamera(0, (320, 240))) as camera:
        found = {name: film(camera, "P1", RENAMED) for name in ("taught", "again")}
        found["lacking"] = film(camera, "lift_one_hand", {"S3": "S3", "S8": "S8"})
    with closing(ClothCamera(1, (320, 240))) as camera:
        return found | {"elsewhere": film(camera, "P1")}


@pytest.fixture(scope="module")
def adapted(takes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    assert adapt(takes["taught"], folder) == {"frames": len(takes["taught"]), "states": ["S6", "S10"], "roi": None}
    return folder


def test_another_take_is_read_as_taught_and_the_rest_as_before(takes, adapted):
    before, after = ClothClassifier(), ClothClassifier(adapted)
    assert accuracy(before, takes["again"]) < 0.2
    assert accuracy(after, takes["again"]) > 0.9
    for name in ("lacking", "elsewhere"):
        assert accuracy(after, takes[name]) >= accuracy(before, takes[name]) - 0.1 > 0.5


def test_a_second_lesson_keeps_the_first_and_its_region_fits_one_frame_size(takes, adapted, tmp_path):
    folder, roi = shutil.copytree(adapted, tmp_path / "model"), Box(0, 0, 320, 240)
    table = np.pad(takes["elsewhere"][-1].rgb, ((0, 60), (0, 80), (0, 0)))
    adapt([LabelledFrame(0, table, "unknown", box) for box in (Box(2, 2, 320, 240), roi, roi)], folder, folder)
    classifier = ClothClassifier(folder)
    assert classifier.classify(table).state == "unknown"
    assert accuracy(classifier, takes["again"]) > 0.9
    assert [classifier.region(rgb, None) for rgb in (table, table[:240])] == [roi, None]


def test_another_network_is_never_overwritten(takes, tmp_path):
    (tmp_path / "model.onnx").write_text("hours of training")
    with pytest.raises(InputError, match="would be lost"):
        adapt(takes["taught"], tmp_path)
    assert (tmp_path / "model.onnx").read_text() == "hours of training"


@pytest.mark.parametrize("length", [None, 0, 100, -100])
def test_a_missing_or_cut_scene_is_refused(adapted, tmp_path, length):
    scene = shutil.copytree(adapted, tmp_path / "model") / "scene.npz"
    scene.unlink() if length is None else scene.write_bytes(scene.read_bytes()[:length])
    with pytest.raises(InputError, match="missing or damaged"):
        ClothClassifier(scene.parent)
