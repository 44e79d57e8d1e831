import json

import cv2
import numpy as np
import pytest

from perception.cli.main import main
from perception_core.errors import InputError
from perception_core.files import read_yaml
from perception_core.liquid.evaluation import overlap
from perception_core.liquid.finder import cut_out
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.samples import SAMPLE_SIZE
from perception_core.liquid.self_supervised import layouts
from perception_core.liquid.self_supervised.lessons import labelled, lessons, masked
from perception_core.liquid.self_supervised.pours import Recording, read_pour
from perception_core.recordings.frame import Frame
from perception_core.recordings.writer import write_bag
from perception_sim.glass.camera import CupCamera
from perception_sim.glass.view import liquid_mask

FILLS = [0] * 5 + [0.2, 0.4, 0.6, 0.8]


@pytest.fixture(scope="module")
def camera():
    return CupCamera(0)


def true_mask(camera, fill):
    return liquid_mask(camera.stage.view, camera.stage.glass, fill)


def frames(camera, dyed, fills=FILLS):
    """Tracing the dye would take a minute, so it is painted on, with a stream and a green patch on the table."""
    made, box = [camera.frame(fill, 0, np.random.default_rng(n)) for n, fill in enumerate(fills)], camera.stage.box
    for rgb, fill in zip(made, fills, strict=True):
        if dyed and fill:
            green, middle = true_mask(camera, fill) > 0, int(box.x0 + box.x1) // 2
            green[: int(box.y1) - 30, middle : middle + 8] = green[int(box.y1) + 3 :] = True
            rgb[green] = rgb[green] * (0.3, 0.9, 0.3)
    return made


def save(folder, pictures, name="rgb_{}.jpg"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, rgb in enumerate(pictures, 8):
        cv2.imwrite(str(folder / name.format(number)), rgb[..., ::-1] if rgb.ndim == 3 else rgb)


@pytest.fixture(scope="module")
def pour(camera, tmp_path_factory):
    return read_pour(Recording(tmp_path_factory.mktemp("pour"), iter(frames(camera, True))), None, LevelEstimator())


def test_background_subtraction_finds_the_water_without_the_stream_or_the_table(camera, pour):
    shots = masked(pour)
    assert not any(shot.liquid.any() for shot in shots[:5])
    for shot, fill in zip(shots[5:], FILLS[5:], strict=True):
        assert overlap(shot.liquid, cut_out(true_mask(camera, fill), pour.window, SAMPLE_SIZE) // 128) > 0.92


@pytest.mark.parametrize(("taught", "within"), [(True, 0.025), (False, 0.15)])
def test_the_labels_follow_the_level(pour, taught, within):
    fills = [labelled(shot, LevelEstimator() if taught else None).labels.fill for shot in masked(pour)]
    np.testing.assert_allclose(fills, FILLS, atol=within)


def test_the_lessons_have_counter_examples_and_far_views_whose_labels_fit(pour):
    shots = masked(pour)[5:] * 20
    samples = list(lessons(shots, [labelled(shot, None) for shot in shots], seed=0))
    assert {sample.labels[:3] for sample in samples} == {(1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 1, 1)}
    far = next(sample for sample in samples if not sample.labels.close_up)
    x, y, width, height = cv2.boundingRect(far.cup_mask // 128)
    np.testing.assert_allclose((x, y, x + width, y + height), far.labels[3:7], atol=2)


def test_a_pour_with_no_dye_or_no_cup_is_named(camera, tmp_path):
    with pytest.raises(InputError, match="no coloured water"):
        masked(read_pour(Recording(tmp_path, iter(frames(camera, True, [0.5] * 7))), camera.stage.box, None))
    with pytest.raises(InputError, match=r"starts \d+% full"):
        masked(
            read_pour(Recording(tmp_path, iter(frames(camera, True, [0.5, 0.8]))), camera.stage.box, None),
            LevelEstimator(),
        )
    with pytest.raises(InputError, match="--cup"):
        read_pour(Recording(tmp_path, iter([np.zeros((90, 90, 3), np.uint8)])), None, LevelEstimator())


def test_a_long_recording_is_thinned_evenly(camera, tmp_path):
    ramp = (np.full((480, 640, 3), index // 4, np.uint8) for index in range(700))
    kept = [int(rgb[160, 80, 0]) for rgb in read_pour(Recording(tmp_path, ramp), camera.stage.box, None).close_ups]
    assert kept == list(range(0, 175, 2))


@pytest.mark.parametrize("empties", ["video_1/empty_cup_{}.jpg", "empty_cup/rgb_{}.jpg"])
def test_the_authors_raw_layout_is_read_in_order_with_its_empty_cup(camera, tmp_path, empties):
    opaque, pictures = tmp_path / "pouring_training_videos/opaque", frames(camera, True)
    save(opaque / "video_1", pictures[5:])
    save((opaque / empties).parent, pictures[:2], empties.partition("/")[2])
    (recording,) = layouts.recordings(layouts.folder_named(tmp_path, layouts.COLOURED), None)
    heights = [cv2.boundingRect(shot.liquid)[3] for shot in masked(read_pour(recording, camera.stage.box, None))]
    assert (len(recording.empty), len(heights)) == (2, 4)
    assert 0 < heights[0] < heights[1] < heights[2] < heights[3]


def test_the_authors_prepared_layout_is_read_with_its_masks(camera, tmp_path):
    def crops(pictures):
        return [cv2.resize(camera.stage.box.crop(picture), (150, 300)) for picture in pictures]

    save(tmp_path / "trainA", crops(frames(camera, True, [0.3, 0.7])))
    with pytest.raises(InputError, match=r"liquid_mask_8\.jpg"):
        list(layouts.prepared(tmp_path / "trainA"))
    save(tmp_path / "trainA_liquid_masks", crops(true_mask(camera, fill) for fill in (0.3, 0.7)), "liquid_mask_{}.jpg")
    save(tmp_path / "trainA_cup_masks", crops([true_mask(camera, 1)] * 2), "cup_mask_{}.jpg")
    fills = [labelled(shot, None).labels.fill for shot in layouts.prepared(tmp_path / "trainA")]
    np.testing.assert_allclose(fills, (0.3, 0.7), atol=0.1)


def test_cut_learns_to_take_the_dye_out(tmp_path):
    from perception_core.liquid.self_supervised.cut import learn_translation, translate

    rng = np.random.default_rng(0)
    clear, other = (list(rng.integers(110, 150, (8, 64, 64, 3), np.uint8)) for _ in range(2))
    coloured = [np.dstack([rgb, np.zeros((64, 64), np.uint8)]) for rgb in other]
    for picture in coloured:
        picture[32:, :, ::2], picture[32:, :, 3] = picture[32:, :, ::2] * 0.7, 255
    made = translate(learn_translation(coloured, clear, 150, 0, tmp_path / "cut.safetensors"), coloured[0])
    left, dye = (np.abs(picture[32:, :, :3].mean((0, 1)) - 130).sum() for picture in (made, coloured[0]))
    assert left < dye / 2
    assert np.abs(made[:24].astype(int) - other[0][:24]).mean() < 8


def test_train_fine_tunes_on_a_bag_and_a_folder_of_frames(camera, tmp_path, capsys):
    write_bag(tmp_path / "coloured/bag", [Frame("", 0, None, rgb) for rgb in frames(camera, True)], "/image")
    words = ["liquid", "train", str(tmp_path), "--out", str(model := tmp_path / "model"), "--json"]
    words += ["--steps", "2", "--batch", "4", "--learning-rate", "1e-6", "--translation-steps", "2"]
    assert main(words) == 2
    assert "needs both" in capsys.readouterr().err
    save(tmp_path / "clear/one", frames(camera, False))
    assert main(words) == 0
    assert json.loads(capsys.readouterr().out)["steps"] == 2
    assert sorted(path.name for path in model.iterdir()) == ["card.yaml", "model.onnx", "translation.jpg"]
    assert "unlabelled pours" in read_yaml(model / "card.yaml")["data"]
    assert LevelEstimator(model).measure(frames(camera, False, [0.4])[0]).fill == pytest.approx(0.4, abs=0.05)
