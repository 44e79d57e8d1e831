import json

import cv2
import numpy as np
import pytest

from perception.cli.main import main
from perception_core.files import read_yaml
from perception_core.resources import models_dir
from perception_sim.glass.camera import CupCamera


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    cv2.imwrite(str(folder / "a_cup.png"), CupCamera(0).frame(0.4, 0, np.random.default_rng(0))[..., ::-1])
    cv2.imwrite(str(folder / "b_wall.png"), np.full((480, 640, 3), 120, np.uint8))
    return folder


def results(capsys, *words):
    assert main(["liquid", *map(str, words), "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_level_prints_a_line_a_frame_with_nulls_where_unknown(pictures, capsys):
    cup, wall = results(capsys, "level", pictures)
    assert cup["fill"] == pytest.approx(0.4, abs=0.02)
    assert cup["cup_box"][1] < cup["rim_row"] < cup["surface_row"] < cup["bottom_row"] < cup["cup_box"][3]
    unknown = dict.fromkeys(("fill", "surface_row", "cup_box", "rim_row", "bottom_row"))
    assert wall == {"source": str(pictures / "b_wall.png"), "frame": 0, **unknown, "confidence": 0}


def test_a_picture_reads_the_same_whatever_came_before(pictures, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "shifted.png"), np.roll(cv2.imread(str(pictures / "a_cup.png")), 3, axis=0))
    after = results(capsys, "level", tmp_path / "shifted.png", pictures / "a_cup.png")[1:]
    assert after == results(capsys, "level", pictures / "a_cup.png")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["level", "{}/missing.png"], "missing.png"),
        (["level", "{}", "--cup", "1,2,3"], "not a box"),
        (["level", "{}", "--cup", "0,0,900,400"], "outside the 640x480 image"),
        (["level", "{}", "--model", "{}"], "not a model folder"),
        (["render", "--out", "{}/data", "--appearance", "{}"], "appearance folder"),
        (["render", "--out", "{}/data", "--scenes", "0"], "1 or more"),
        (["train", "{}", "--out", "{}/model"], "holds no samples"),
        (["train", "{}", "--out", str(models_dir() / "liquid")], "shipped model"),
        (["train", "{}", "--out", "{}/model", "--translation-steps", "5"], "no coloured/ folder"),
        (["eval", "{}"], "holds no labels.csv"),
        (
            ["teach-lip", "--robot", "fr3", "--radius", "40", "--height", ".1", "--mass", ".2", "--out", "{}/s"],
            "radius",
        ),
        (["teach-lip", "--robot", "fr3", "--radius", ".04", "--height", ".1", "--mass", ".2", "--out", "{}"], "exists"),
    ],
)
def test_bad_input_gets_one_line(pictures, capsys, words, cause):
    assert main(["liquid", *(word.format(pictures) for word in words)]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.count("\n") == 1
    assert cause in output.err


def test_a_model_trained_on_a_rendered_set_starts_from_the_shipped_one(pictures, tmp_path, capsys):
    assert results(capsys, "render", "--out", tmp_path / "data", "--scenes", 10, "--workers", 1)[0]["shards"] == 1
    assert len(list(tmp_path.rglob("rgb_*.jpg"))) == 125
    assert results(capsys, "eval", tmp_path / "data")[-1]["iou"] > 0.6
    options = ("--steps", 2, "--batch", 8, "--learning-rate", 1e-6)
    assert results(capsys, "train", tmp_path / "data", "--out", tmp_path / "model", *options)[0]["steps"] == 2
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == ["card.yaml", "model.onnx"]
    assert "--steps 2" in read_yaml(tmp_path / "model/card.yaml")["training_command"]
    (reading,) = results(capsys, "level", pictures / "a_cup.png", "--model", tmp_path / "model")
    assert reading["fill"] == pytest.approx(0.4, abs=0.05)


def test_the_real_crops_are_read_in_the_order_their_authors_give(shared_data, capsys):
    crops = shared_data / "liquid/paper_crops/crops"
    for name in [f"bg{number}" for number in range(4)] + [f"cup{number}" for number in range(6)]:
        rows = results(capsys, "level", *(crops / f"{name}_{level}.png" for level in ("low", "medium", "high")))
        assert rows[0]["fill"] < rows[1]["fill"] < rows[2]["fill"], name
