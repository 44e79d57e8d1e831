import pytest

from perception_core.cloth.dataset import Example, read_sequences
from perception_core.errors import InputError


def write(root, table, rows, images):
    for name in (table, *images):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / table).write_text("filename,cloth_state,false_labeling\n" + rows)


def test_the_authors_layout_and_spelling(tmp_path):
    write(tmp_path, "csv/run1_data.csv", "a,diagonally Folded,\nb.1,crampled,\n", ["rgb/x/a.jpg", "b.1.jpg"])
    write(tmp_path, "run2/data.csv", "c,semi-lifted-twohands-middle,\nd,S3,\n", ["c.jpg", "d.jpg"])
    write(tmp_path, ".unfinished/data.csv", "e,flat,\n", [])
    assert read_sequences(tmp_path) == [
        [Example(tmp_path / "rgb/x/a.jpg", 5), Example(tmp_path / "b.1.jpg", 6)],
        [Example(tmp_path / "c.jpg", 9), Example(tmp_path / "d.jpg", 2)],
    ]


def test_of_two_images_with_one_name_the_table_takes_its_own(tmp_path):
    for run in ("one", "two"):
        write(tmp_path, f"{run}/data.csv", "0,flat,\n", [f"{run}/rgb/0.jpg"])
    assert [examples[0].image.parts[-3] for examples in read_sequences(tmp_path)] == ["one", "two"]


@pytest.mark.parametrize(
    ("rows", "images", "message"),
    [
        ("a,ironed,\n", ["a.jpg"], "'ironed'; use S1 to S10 or one of flat"),
        ("a,flat,\n", [], "a.jpg, which is nowhere"),
        ("a,flat,\n", ["x/a.jpg", "y/a.jpg"], "in both"),
        ("", [], r"holds no \*data.csv"),
    ],
)
def test_a_faulty_data_set_is_explained(tmp_path, rows, images, message):
    write(tmp_path, "data.csv", rows, images)
    with pytest.raises(InputError, match=message):
        read_sequences(tmp_path)
