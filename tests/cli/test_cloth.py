import json
from contextlib import suppress

import cv2
import numpy as np
import pytest

from perception.benchmarks.cloth import mean_over_states, real_metrics
from perception.cli.main import main
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.dataset import read_sequences
from perception_core.cloth.states import CLASSES
from perception_core.files import read_yaml
from perception_core.resources import models_dir

# Now, before any test renders: Triton, which timm imports, crashes on loading once Mesa has loaded its own LLVM.
with suppress(ModuleNotFoundError):
    import timm  # noqa: F401


def run(capsys, *words):
    assert main(["cloth", *map(str, words), "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    root = tmp_path_factory.mktemp("rendered")
    assert (
        main(["cloth", "render", "--out", str(root), "--shards", "1", "--frames", "40", "--draft", "--seed", "77"]) == 0
    )
    return root


def test_rendered_frames_are_named_as_they_are_labelled(rendered, capsys):
    (examples,) = read_sequences(rendered)
    rows = run(capsys, "classify", *(example.image for example in examples))
    assert [(row["source"], row["frame"]) for row in rows] == [(str(example.image), 0) for example in examples]
    assert all(0 < row["confidence"] <= 1 for row in rows)
    right = [row["state"] == CLASSES[example.label] for row, example in zip(rows, examples, strict=True)]
    assert np.mean(right) > 0.35  # always answering the commonest state scores about 0.16


def test_training_warm_starts_resumes_and_gives_a_usable_model(rendered, tmp_path, capsys):
    pytest.importorskip("torch", reason="training needs the train extra")
    from safetensors.torch import load_file

    words = ("train", rendered, "--out", tmp_path, "--batch", 4, "--learning-rate", 1e-6, "--steps")
    run(capsys, *words, 2)
    checkpoint = tmp_path / "checkpoints" / "student.safetensors"
    before = load_file(checkpoint)["network/parts.1.weight"].clone()
    run(capsys, *words, 1, "--seed", 5)  # already past its one step, so it changes nothing
    assert load_file(checkpoint)["network/parts.1.weight"].equal(before)
    assert read_yaml(tmp_path / "card.yaml")["training"]["steps"] == 2
    images = [example.image for example in read_sequences(rendered)[0]]
    shipped, trained = run(capsys, "classify", *images), run(capsys, "classify", *images, "--model", tmp_path)
    assert shipped != trained
    assert np.mean([one["state"] == other["state"] for one, other in zip(shipped, trained, strict=True)]) > 0.6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["classify", "missing.png"], "missing.png"),
        (["classify", "frame.png", "--roi", "1,2,3"], "four numbers"),
        (["classify", "frame.png", "--roi", "0,0,99,99"], "frame.png: the box 0,0,99,99 reaches outside the 64x48"),
        (["classify", "frame.png", "--model", "."], "not a model folder"),
        (["render", "--out", "data", "--shards", "0"], "--shards: must be 1 or more"),
        (["render", "--out", "data", "--appearance", "."], "has no photos"),
        (["train", ".", "--out", "model", "--minutes", "nan"], "--minutes: must be"),
        (["train", ".", "--out", str(models_dir() / "cloth")], "is the shipped model"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("frame.png", np.zeros((48, 64, 3), np.uint8))
    assert main(["cloth", *words]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error


def test_the_mean_over_states_weighs_a_rare_state_like_a_common_one():
    assert mean_over_states([("S4", "S4")] * 9 + [("S5", "unknown")]) == 0.5


def test_the_shipped_model_keeps_the_real_scores_on_its_card(shared_data):
    classifier = ClothClassifier()
    for name, score in real_metrics(classifier, shared_data).items():
        assert score == pytest.approx(classifier.model.card["scores"][name], abs=0.03)
