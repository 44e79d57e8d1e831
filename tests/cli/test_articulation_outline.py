import json
import sys

import cv2
import numpy as np
import pytest

from perception.benchmarks.articulation import outlines
from perception.benchmarks.options import Options
from perception.cli.main import main


@pytest.fixture
def pictures(tmp_path):
    wall = np.full((240, 320, 3), 200, np.uint8)
    cv2.imwrite(str(tmp_path / "b_wall.png"), wall)
    wall[50:190, 100:200] = (40, 60, 160)
    cv2.imwrite(str(tmp_path / "a_book.png"), wall)
    return tmp_path


def test_outline_prints_a_line_an_object_and_nulls_for_an_empty_frame(pictures, tmp_path_factory, capsys):
    overlays = tmp_path_factory.mktemp("overlays")
    assert main(["articulation", "outline", str(pictures), "--overlay", str(overlays), "--json"]) == 0
    book, wall = map(json.loads, capsys.readouterr().out.splitlines())
    assert book["box"] == pytest.approx([100, 50, 200, 190], abs=0.5)
    assert np.shape(book["outline"]) == (4, 2)
    assert wall.keys() == book.keys()
    assert wall["outline"] is None
    drawn, bare = (cv2.imread(str(file)) for file in sorted(overlays.iterdir()))
    assert (drawn == (0, 255, 0)).all(axis=-1).any()
    assert (bare == 200).all()


def test_an_unknown_detector_is_refused_in_one_line(pictures, capsys):
    assert main(["articulation", "outline", str(pictures), "--detector", "yolo"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "give edges" in line


def test_fetching_without_the_extra_names_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert main(["articulation", "fetch-detector", "some/name", "--out", str(tmp_path)]) == 2
    assert "[hub]" in capsys.readouterr().err


def test_the_real_book_is_outlined(shared_data):
    metrics = outlines.measure(Options(data=shared_data))
    assert metrics["outline_photo_iou"] > 0.95
    assert metrics["outline_video_iou"] > 0.75
