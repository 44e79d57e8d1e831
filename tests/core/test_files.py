import numpy as np
import pytest

from perception_core.arm.cell import load_cell
from perception_core.camera.region import Box
from perception_core.catalogue import find_profile
from perception_core.errors import InputError
from perception_core.files import atomic_path, read_csv, read_yaml, write_yaml
from perception_core.inference import Model

CELL = find_profile("cell", "sim").read_text()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_yaml(tmp_path / "card.yaml", {"name": "é"})

    def fail():
        with atomic_path(tmp_path / "card.yaml") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [read_yaml(file) for file in tmp_path.iterdir()] == [{"name": "é"}]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CELL,
        CELL.replace("\n", "\r\n"),
        "---\n\n" + CELL,
        CELL.replace("0.6,", "6e-1,"),
        CELL.replace(" ", "\xa0"),
    ],
)
def test_a_cell_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "cell.yaml").write_bytes(saved.encode())
    assert load_cell(str(tmp_path / "cell.yaml")) == load_cell("sim")


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (CELL.encode("utf-16"), "save it as UTF-8"),
        (b"", "name: value"),
        (b"#" * (2 << 20), "limit of 1 MiB"),
        (b"a: " + b"[" * 5000, "not valid YAML"),
        (CELL.replace("  min", "\tmin").encode(), "line 5"),
        ((CELL + "obstacles: {}\n").encode(), "'obstacles' is given twice"),
        (CELL.replace("keep_out", "keepout").encode(), "keepout: unknown key; use .*keep_out"),
        (CELL.replace("height: 0.0", "height: .nan").encode(), "table_height: .* finite"),
        (CELL.replace("height: 0.0", "height: 0,75").encode(), "table_height: .* number"),
        (CELL.replace("height: 0.0", "height: no").encode(), "table_height: .* number"),
        (CELL.replace("[1, 0, 0, 0]", "[180, 0, 0, 0]").encode(), "quaternion"),
        (CELL.replace("max: [1.0", "max: [-1.0").encode(), "min must be below max"),
    ],
    ids=range(12),
)
def test_a_bad_cell_gets_one_line_with_the_cause(tmp_path, saved, words):
    (tmp_path / "cell.yaml").write_bytes(saved)
    with pytest.raises(InputError, match=words) as error:
        load_cell(str(tmp_path / "cell.yaml"))
    assert "\n" not in str(error.value)
    assert "cell.yaml" in str(error.value)


def test_a_csv_from_a_spreadsheet(tmp_path):
    (tmp_path / "labels.csv").write_bytes('\ufeffFile, State\r\n,\r\n"a, b.png", S1\r\nc.png\r\n'.encode())
    rows = read_csv(tmp_path / "labels.csv", ["file", "state"])
    assert rows == [{"file": "a, b.png", "state": "S1"}, {"file": "c.png", "state": ""}]
    (tmp_path / "labels.csv").write_text("file;state\na;S1\n")
    with pytest.raises(InputError, match="separated by commas"):
        read_csv(tmp_path / "labels.csv", ["file", "state"])


@pytest.mark.parametrize("text", ["1,2,3", "a,b,c,d", "5,5,5,9", "-1,0,5,5", "0,0,inf,5", "0,0,nan,5"])
def test_a_bad_box_is_refused(text):
    with pytest.raises(InputError, match="box"):
        Box.parse(text)


def test_a_box_crops_only_inside_the_image():
    image = np.arange(24, dtype=np.uint8).reshape(4, 6)
    np.testing.assert_array_equal(Box.parse("4 2 6 4").crop(image), [[16, 17], [22, 23]])
    with pytest.raises(InputError, match="outside the 6x4 image"):
        Box.parse("4,2,7,4").crop(image)


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ({"format_version": 2, "skill": "cloth"}, "format_version 2"),
        ({"format_version": 1, "skill": "liquid"}, "give a cloth model"),
        ({"format_version": 1, "skill": "cloth"}, "cannot load"),
    ],
)
def test_a_bad_model_folder_is_named(tmp_path, card, words):
    write_yaml(tmp_path / "card.yaml", card)
    (tmp_path / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(InputError, match=words):
        Model("cloth", tmp_path)
