import json
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from perception.benchmarks.cloth import real
from perception.benchmarks.cloth.simulated import record
from perception.cli.main import main
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.dataset import read_sequences
from perception_core.cloth.states import DATA_SET_LABELS
from perception_core.files import read_yaml
from perception_core.resources import models_dir
from perception_sim.cloth.camera import ClothCamera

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


@pytest.fixture(scope="module")
def examples(rendered):
    (sequence,) = read_sequences(rendered)
    return sequence.examples


@pytest.fixture
def video(tmp_path):
    """A label file over one simulated fold."""
    writer = cv2.VideoWriter(str(tmp_path / "fold.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    with closing(ClothCamera(0, (320, 240), "fold_two_hands")) as camera:
        frames = record(camera, every=3)
    rows = ["file,first_frame,last_frame,state"]
    for number, frame in enumerate(frames):
        writer.write(frame.rgb[..., ::-1])
        rows.append(f"fold.avi,{number},{number},{frame.state}")
    writer.release()
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "labels.csv"


def test_rendered_frames_are_named_as_they_are_labelled(rendered, examples, tmp_path, capsys):
    rows = run(capsys, "classify", *(example.image for example in examples))
    assert [(row["source"], row["frame"]) for row in rows] == [(str(example.image), 0) for example in examples]
    assert all(0 < row["confidence"] <= 1 for row in rows)
    accuracy = np.mean([row["state"] == example.state for row, example in zip(rows, examples, strict=True)])
    assert accuracy > 0.7
    (scores,) = run(capsys, "eval", rendered, "--out", tmp_path)
    assert (scores["accuracy"], scores["timelines"]) == (accuracy, [])


def test_eval_scores_a_video_as_classify_reads_it(video, tmp_path, capsys):
    timelines = []
    for options in ([], ["--no-filter"]):
        states = [row["state"] for row in run(capsys, "classify", tmp_path / "fold.avi", *options)]
        (scores,) = run(capsys, "eval", video, "--out", tmp_path / "report", *options)
        timelines.append(spans := scores["timelines"][0]["state"])
        assert states == [span["state"] for span in spans for _ in range(span["first_frame"], span["last_frame"] + 1)]
        assert [(change["from"], change["to"]) for change in scores["transitions"]] == [("S1", "S4"), ("S4", "S5")]
        assert scores["accuracy"] > 0.75
    assert timelines[0] != timelines[1]
    assert "fold.avi" in (tmp_path / "report" / "report.html").read_text()
    assert main(["cloth", "eval", str(video), "--out", str(tmp_path / "report")]) == 0
    assert "mean_over_states" in capsys.readouterr().out


def test_adapting_needs_no_pytorch_and_keeps_the_region(video, tmp_path, capsys):
    command = "import sys; sys.modules['torch'] = None; from perception.cli.main import main; sys.exit(main())"
    words = ["cloth", "adapt", video, "--out", tmp_path / "mine", "--roi", "20,20,300,240"]
    subprocess.run([sys.executable, "-c", command, *words], check=True)
    (scores,) = run(capsys, "eval", video, "--out", tmp_path, "--model", tmp_path / "mine", "--no-filter")
    assert scores["accuracy"] > 0.95
    words = ("classify", tmp_path / "fold.avi", "--model", tmp_path / "mine")
    assert run(capsys, *words) == run(capsys, *words, "--roi", "20,20,300,240")
    if find_spec("torch"):
        assert main(["cloth", "train", str(video), "--out", str(tmp_path / "mine")]) == 2
        assert "would be lost" in capsys.readouterr().err


def test_training_warm_starts_resumes_and_gives_a_usable_model(video, examples, tmp_path, capsys):
    pytest.importorskip("torch", reason="training needs the train extra")
    from safetensors.torch import load_file

    words = ("train", video, "--out", tmp_path, "--batch", 4, "--learning-rate", 1e-6, "--steps")
    run(capsys, *words, 2)
    checkpoint = tmp_path / "checkpoints" / "student.safetensors"
    before = load_file(checkpoint)["network/network.states.weight"].clone()
    run(capsys, *words, 1, "--seed", 5)  # already past its one step, so it changes nothing
    assert load_file(checkpoint)["network/network.states.weight"].equal(before)
    assert read_yaml(tmp_path / "card.yaml")["training"]["steps"] == 2
    images = [example.image for example in examples]
    shipped, trained = run(capsys, "classify", *images), run(capsys, "classify", *images, "--model", tmp_path)
    assert shipped != trained
    assert np.mean([one["state"] == other["state"] for one, other in zip(shipped, trained, strict=True)]) > 0.6


def test_the_papers_method_leaves_each_cloth_out_in_turn(examples, tmp_path, capsys):
    pytest.importorskip("torch", reason="training needs the train extra")
    for cloth, own in (("napkin", examples[:15]), ("towel", examples[15:])):
        (folder := tmp_path / "data" / cloth / "fold").mkdir(parents=True)
        rows = [f"{Path(shutil.copy(image, folder)).stem},{DATA_SET_LABELS[state]}," for image, state in own]
        (folder / "data.csv").write_text("\n".join(["filename,cloth_state,false_labeling", *rows]))
    # From the shipped weights, so that the test needs no model hub.
    options = ("--method", "paper", "--start", models_dir() / "cloth", "--steps", 2, "--batch", 2)
    folds = run(capsys, "train", tmp_path / "data", "--out", tmp_path, "--leave-one-out", *options)
    assert [fold["held_out"] for fold in folds] == [["napkin"], ["towel"]]
    cards = [read_yaml(Path(fold["model"]) / "card.yaml") for fold in folds]
    assert [(card["data"]["frames"], card["data"]["test_frames"]) for card in cards] == [(25, 15), (15, 25)]
    (scores,) = run(capsys, "eval", tmp_path / "data/napkin", "--model", folds[0]["model"], "--out", tmp_path)
    assert scores["unfiltered_accuracy"] == pytest.approx(folds[0]["test_accuracy"], abs=0.15)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["classify", "missing.png"], "missing.png"),
        (["classify", "frame.png", "--roi", "1,2,3"], "four numbers"),
        (["classify", "frame.png", "--roi", "0,0,99,99"], "frame.png: the box 0,0,99,99 reaches outside the 64x48"),
        (["classify", "frame.png", "--model", "."], "not a model folder"),
        (["label", "missing.mp4"], "missing.mp4 does not exist"),
        (["label", "frame.png", "--out", "frame.png"], "end it with .csv"),
        (["eval", "frame.png"], "is not a label file"),
        (["eval", "."], "no images in folders named S1 to S10"),
        (["adapt", "missing.csv", "--out", "model"], "missing.csv does not exist"),
        (["adapt", "missing.csv", "--out", str(models_dir() / "cloth")], "is the shipped model"),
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


def test_the_shipped_model_keeps_the_real_scores_on_its_card(shared_data):
    classifier = ClothClassifier()
    for name, score in real.unadapted(classifier, shared_data).items():
        assert score == pytest.approx(classifier.model.card["scores"][name], abs=0.03)
