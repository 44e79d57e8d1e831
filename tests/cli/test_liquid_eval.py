import json

import cv2
import numpy as np
import pytest
from PIL import Image

from perception.cli.main import main
from perception_core.recordings.frame import Frame
from perception_core.recordings.writer import write_bag
from perception_sim.glass.camera import CupCamera
from perception_sim.glass.view import front_rows, liquid_mask

FILLS = (0.2, 0.5, 0.8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, camera = tmp_path_factory.mktemp("labelled"), CupCamera(0)
    frames = [camera.frame(fill, 0, np.random.default_rng(0)) for fill in FILLS]
    for number, (fill, rgb) in enumerate(zip(FILLS, frames, strict=True)):
        cv2.imwrite(str(folder / f"rgb_{number}.png"), rgb[..., ::-1])
        # As Labelme saves it: a palette, whose entry 1 is dark red.
        label = Image.fromarray(liquid_mask(camera.stage.view, camera.stage.glass, fill) // 255)
        label.putpalette([0, 0, 0, 128, 0, 0])
        (folder / f"rgb_{number}_json").mkdir()
        label.save(folder / f"rgb_{number}_json/label.png")
    cv2.imwrite(str(folder / "<b>wall.png"), np.full((480, 640, 3), 120, np.uint8))
    write_bag(folder / "bag", [Frame("", index, None, rgb) for index, rgb in enumerate(frames)], "/image")
    return folder


def scored(capsys, *words):
    assert main(["liquid", "eval", *map(str, words), "--json"]) == 0
    return {row["fill"]: row for row in map(json.loads, capsys.readouterr().out.splitlines())}


def test_the_authors_test_masks_are_scored_by_fill_level(data, capsys):
    rows = scored(capsys, data)
    assert [rows[band]["pictures"] for band in ("low", "medium", "high", "all")] == [1, 1, 1, 3]
    assert min(row["iou"] for row in rows.values()) > 0.85
    assert rows["all"]["rmse_percent"] < 2


def test_a_table_scores_frames_of_a_bag_and_counts_a_miss_as_empty(data, tmp_path, capsys):
    (table := data / "table.csv").write_text("file,frame,fill\nbag,0,0.3\nbag,2,0.8\n<b>wall.png,,0.5\n")
    rows = scored(capsys, table, "--out", tmp_path)
    assert rows["low"]["mean_error_percent"] == pytest.approx(-10, abs=2)
    assert (rows["medium"]["mean_error_percent"], rows["medium"]["misses"], rows["all"]["iou"]) == (-50, 1, None)
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/jpeg") == 3
    assert page.index("&lt;b&gt;wall.png") < page.index("frame 0") < page.index("frame 2")


def test_rows_are_scored_over_the_outer_height(data, capsys):
    stage = CupCamera(0).stage
    surface = front_rows(stage.view, stage.glass, [0.5])[0]
    header = "file,rim_y_px,surface_y_px,outer_base_y_px"
    (table := data / "rows.csv").write_text(f"{header}\nrgb_1.png,{surface - 80},{surface + 20},{surface + 120}\n")
    assert scored(capsys, table)["all"]["mean_error_percent"] == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,fill\n", "has no rows"),
        ("file,fill\nrgb_0.png,50\n", "from 0 to 1"),
        ("file,fill\nrgb_0.png,50%\n", "plain number"),
        ("file,fill\nrgb_0.png,\n", "no label"),
        ("file,fill\nnone.png,0.5\n", "does not exist"),
        ("file,fill\nbag,0.2\nbag,0.5\n", "listed twice"),
        ("file,frame,fill\nbag,3,0.5\n", "no frame 3"),
        ("file,fill\n.,0.5\n", "several pictures"),
        ("file,rim_y_px\nrgb_0.png,5\n", "give all of"),
    ],
)
def test_a_bad_table_gets_one_line(data, capsys, text, cause):
    (table := data / "bad.csv").write_text(text)
    assert main(["liquid", "eval", str(table)]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n"), cause in output.err) == ("", 1, True), output.err
