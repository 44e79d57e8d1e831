import json
import re

import cv2
import numpy as np
import pytest

from perception.cli.main import main
from perception_core.articulation.grasp import ARUCO_NUMBERS, Grasp
from perception_core.articulation.markers.corners import edge_lengths
from perception_core.articulation.markers.sheet import PNG_DPI


def results(capsys, *words):
    assert main(["articulation", *map(str, words), "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    ("options", "millimetres", "texts", "offset"),
    [
        (["--ridge", "bar"], 30, {str(number) for number in ARUCO_NUMBERS["bar"][:6]}, 0.05),
        (["--kind", "qr", "--offset", "0.07"], 42, {Grasp(offset=0.07).text(number) for number in range(3)}, 0.07),
    ],
)
def test_a_sheet_reads_back_at_true_size(capsys, tmp_path, options, millimetres, texts, offset):
    (written,) = results(capsys, "markers", "--out", tmp_path / "sheet.png", *options)
    rows = results(capsys, "read-markers", tmp_path / "sheet.png")
    assert written["markers"] == len(rows)
    assert {row["text"] for row in rows} == texts
    for row in rows:
        assert edge_lengths(np.reshape(row["corners"], (4, 2))) * 25.4 / PNG_DPI == pytest.approx(millimetres, abs=0.1)
        assert row["offset"] == offset


def test_the_pdf_is_as_wide_as_a4_and_as_tall_as_letter(capsys, tmp_path):
    results(capsys, "markers", "--out", tmp_path / "sheet.pdf", "--kind", "qr", "--offset", "0.3")
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", (tmp_path / "sheet.pdf").read_bytes())
    assert [float(points) * 25.4 / 72 for points in box.groups()] == pytest.approx([210, 279.4])


def test_a_frame_without_markers_has_a_row(capsys, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.full((60, 80, 3), 120, np.uint8))
    (row,) = results(capsys, "read-markers", tmp_path / "wall.png")
    assert (row["frame"], row["text"], row["corners"]) == (0, None, None)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sheet.doc", [], "ends in .pdf"),
        ("sheet.pdf", ["--offset", "0.07"], "use --kind qr"),
        ("sheet.pdf", ["--kind", "qr", "--offset", "50"], "in metres: offset"),
        ("sheet.pdf", ["--kind", "qr", "--offset", "0.01"], "would cover the marker"),
        ("sheet.pdf", ["--ridge", "knob"], "'tab', 'bar' or 'handle'"),
        ("file/sheet.pdf", [], "choose another --out"),
    ],
)
def test_bad_options_get_one_line(capsys, tmp_path, name, options, message):
    (tmp_path / "file").touch()
    assert main(["articulation", "markers", "--out", str(tmp_path / name), *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / name).exists()


def test_a_file_is_not_replaced_unasked(capsys, tmp_path):
    (photo := tmp_path / "photo.png").write_text("mine")
    assert main(["articulation", "markers", "--out", str(photo)]) == 2
    assert photo.read_text() == "mine"
    assert results(capsys, "markers", "--out", photo, "--overwrite")[0]["markers"] == 6
