import json

import numpy as np
import pytest

from perception_core.cloth.calibration import calibration_error, fit_look_weights
from perception_core.cloth.evaluation import Outcome, Timeline, score
from perception_core.cloth.report import write_report
from perception_core.errors import InputError


def timeline(truths, states, source="video", consecutive=True):
    """One letter a frame: a digit for that state, u for unknown, a dot for no label."""
    names = {"u": "unknown", ".": None}
    pairs = ([names.get(letter, f"S{letter}") for letter in pair] for pair in zip(truths, states, strict=True))
    outcomes = [Outcome(frame, truth, state, 0.9, state) for frame, (truth, state) in enumerate(pairs)]
    return Timeline(source, consecutive, outcomes)


def test_unknown_is_wrong_unlabelled_frames_do_not_count_and_each_state_weighs_alike():
    scores = score([timeline("444444444.5", "4444444447u")])
    assert (scores["frames"], scores["accuracy"], scores["mean_over_states"]) == (10, 0.9, 0.5)
    assert scores["states"] == {"S4": {"frames": 9, "accuracy": 1.0}, "S5": {"frames": 1, "accuracy": 0.0}}
    assert (scores["confusion"][3][3], scores["confusion"][4][10], np.sum(scores["confusion"])) == (9, 1, 10)


@pytest.mark.parametrize(
    ("states", "delay"),
    [("1111444444", 0), ("1111114444", 2), ("1144444444", -2), ("1111414444", 2), ("1111111111", None)],
    ids=["on time", "late", "early", "flicker", "missed"],
)
def test_the_delay_at_a_change(states, delay):
    scores = score([timeline("1111444444", states)])
    assert scores["transitions"] == [{"source": "video", "frame": 4, "from": "S1", "to": "S4", "delay_frames": delay}]
    assert (scores["median_delay_frames"], scores["missed_transitions"]) == (delay, delay is None)


def test_neither_stills_nor_a_gap_make_a_change():
    assert score([timeline("11..44", "111444"), timeline("1144", "1144", consecutive=False)])["transitions"] == []


def test_no_labelled_frame_is_an_error():
    with pytest.raises(InputError, match="no labelled frame"):
        score([timeline("..", "11")])


@pytest.mark.parametrize("name", ["<script>alert(1)</script>.mp4", r"$\oops{$.mp4"])
def test_the_report_keeps_a_file_name_as_text(tmp_path, name):
    scores = score([timeline("1111444444", "1111114444", source=name)])
    page = write_report(tmp_path, scores, tmp_path / name).read_text()
    assert "<script>" not in page
    assert all(words in page for words in ("80.0%", "S1 to S4", "flat, semi-lifted by two corners"))
    assert json.loads((tmp_path / "scores.json").read_text()) == scores


def test_calibration_cools_an_overconfident_look_and_drops_a_useless_one():
    rng = np.random.default_rng(0)
    honest = np.log(rng.dirichlet(np.full(11, 0.3), 4000) + 1e-9)
    labels = (honest + rng.gumbel(size=honest.shape)).argmax(axis=1)
    looks = np.stack([rng.permutation(honest), 3 * honest], axis=1)
    assert fit_look_weights(looks, labels, [0.5, 0.5]) == pytest.approx([0, 1 / 3], abs=0.04)


def test_the_calibration_error_is_the_gap_between_confidence_and_accuracy():
    assert calibration_error([0.75] * 4, [True, True, True, False]) == 0
    assert calibration_error([1.0, 1.0, 0.0, 0.0], [True, False, True, False]) == 0.5
