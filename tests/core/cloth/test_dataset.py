import cv2
import numpy as np
import pytest

from perception_core.cloth.dataset import read_sequences
from perception_core.cloth.sequences import Example
from perception_core.cloth.splits import cloths, with_validation, without_cloths
from perception_core.errors import InputError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def write(root, table, rows, images):
    touch(root, table, *images)
    (root / table).write_text("filename,cloth_state,false_labeling\n" + rows)


def test_the_authors_layout_and_spelling(tmp_path):
    write(tmp_path, "csv/run1_data.csv", "a,diagonally Folded,\nb.1,crampled,\n", ["rgb/x/a.jpg", "b.1.png"])
    write(tmp_path, "run2/data.csv", "c,semi-lifted-twohands-middle,\nd,S3,\n", ["c.jpg", "d.jpg"])
    write(tmp_path, ".unfinished/data.csv", "e,flat,\n", [])
    assert [sequence.examples for sequence in read_sequences(tmp_path)] == [
        [Example(tmp_path / "rgb/x/a.jpg", "S6"), Example(tmp_path / "b.1.png", "S7")],
        [Example(tmp_path / "c.jpg", "S10"), Example(tmp_path / "d.jpg", "S3")],
    ]


def test_of_two_images_with_one_name_the_table_takes_its_own(tmp_path):
    for run in ("one", "two"):
        write(tmp_path, f"{run}/data.csv", "0,flat,\n", [f"{run}/rgb/0.jpg"])
    assert [sequence.examples[0].image.parts[-3] for sequence in read_sequences(tmp_path)] == ["one", "two"]


@pytest.mark.parametrize(
    ("rows", "images", "message"),
    [
        ("a,ironed,\n", ["a.jpg"], "'ironed' is not a state; use S1 to S10 or one of flat"),
        ("a,flat,\n", [], "a.jpg, which is nowhere"),
        ("a,flat,\n", ["x/a.jpg", "y/a.jpg"], "in both"),
        ("", [], r"holds no \*data.csv"),
    ],
)
def test_a_faulty_data_set_is_explained(tmp_path, rows, images, message):
    write(tmp_path, "data.csv", rows, images)
    with pytest.raises(InputError, match=message):
        read_sequences(tmp_path)


@pytest.mark.parametrize(
    ("name", "span", "consecutive"), [("rgb_{}", 20, True), ("rgb_{}", 2, False), ("{:x}_photo", 20, False)]
)
def test_only_a_table_of_one_videos_frames_is_filtered(tmp_path, name, span, consecutive):
    rows = "".join(f"{name.format(number)},S{1 + number // span % 2},\n" for number in range(40))
    write(tmp_path, "data.csv", rows, [f"{name.format(number)}.jpg" for number in range(40)])
    assert read_sequences(tmp_path)[0].consecutive == consecutive


def test_the_only_source_of_a_state_is_trained_on(tmp_path):
    touch(tmp_path, "a/S7/0.png", *(f"{folder}/S1/0.png" for folder in "abcde"))
    assert cloths(with_validation(read_sequences(tmp_path))[1]) == ["b"]


def test_class_folders_side_by_side_are_one_sequence(tmp_path):
    touch(tmp_path, "towel/S1/a.png", "towel/Crumpled/b.JPG", "towel/S1/.DS_Store", "napkin/folded/deep/c.png")
    found = {each.cloth: [state for _, state in each.examples] for each in read_sequences(tmp_path)}
    assert found == {"napkin": ["S5"], "towel": ["S7", "S1"]}


def test_a_misspelt_class_folder_is_not_passed_over(tmp_path):
    touch(tmp_path, "S1/a.png", "crumbled/b.png")
    with pytest.raises(InputError, match="crumbled lies among class folders"):
        read_sequences(tmp_path)


def test_a_cloth_is_held_out_whole(tmp_path):
    for cloth in ("red", "green", "blue"):
        for task in ("fold", "lift", "drop"):
            write(tmp_path, f"set/{cloth}/{task}/data.csv", "0,flat,\n1,lifted,\n", [])
            touch(tmp_path / "set" / cloth / task, "0.jpg", "1.jpg")
    sequences = read_sequences(tmp_path)
    assert cloths(sequences) == ["blue", "green", "red"]
    kept, tested = without_cloths(sequences, ["green"])
    assert [each.path.parts[-3] for each in tested] == ["green"] * 3
    sides = [[image for each in side for image, _ in each.examples] for side in (*with_validation(kept), tested)]
    assert [len(side) for side in sides] == [10, 2, 6]
    assert len({image for side in sides for image in side}) == 18
    for names, words in ((["pink"], "its cloths are blue, green, red"), (cloths(sequences), "nothing to train on")):
        with pytest.raises(InputError, match=words):
            without_cloths(sequences, names)


@pytest.fixture
def labelled(tmp_path):
    """Reads the rows of a label file over a folder of 12 frames, whose grey level is their number."""
    (tmp_path / "run").mkdir()
    for number in range(12):
        cv2.imwrite(str(tmp_path / "run" / f"frame{number}.png"), np.full((20, 30), number, np.uint8))

    def read(rows, header="file,first_frame,last_frame,state,roi_x0y0x1y1,format_version"):
        (tmp_path / "labels.csv").write_text(f"{header}\n{rows}")
        return [frame for sequence in read_sequences(tmp_path / "labels.csv") for frame in sequence.frames()]

    return read


def test_spans_include_both_ends_in_any_order(labelled):
    frames = labelled("run,9.0,10,folded\xa0sideways,2 2 9 9\nrun,1,2,s4\n")
    assert [frame.state for frame in frames] == [None, "S4", "S4", *[None] * 6, "S5", "S5"]
    assert [frame.rgb[0, 0, 0] for frame in frames] == list(range(11))
    assert (frames[1].roi, frames[9].roi) == (None, (2, 2, 9, 9))


def test_a_list_of_images_needs_no_frame_numbers(labelled):
    assert [(each.rgb.max(), each.state) for each in labelled("run/frame7.png,S2", "file,state")] == [(7, "S2")]
    with pytest.raises(InputError, match="lacks the column 'first_frame'"):
        labelled("run,0,3,S2", "file,start,end,state")


def test_a_link_keeps_its_suffix(labelled, tmp_path):
    (tmp_path / "link.png").symlink_to((tmp_path / "run/frame7.png").rename(tmp_path / "blob"))
    assert [frame.rgb.max() for frame in labelled("link.png,0,0,S1")] == [7]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "has no rows"),
        ("run,0,5,S1\nrun,5,9,S4", "two spans of run hold frame 5"),
        ("run,5,2,S1", "before first_frame"),
        ("run,0:01,5,S1", "'0:01' is not a frame number"),
        ("run,-1,5,S1", "not a frame number"),
        ("run,0,5,", "is not a state"),
        (",0,5,S1", "names no file"),
        ("walk,0,5,S1", "paths are relative to the CSV"),
        ("run,20,30,S1", "ends at frame 11"),
        ("run,0,5,S1,0 0 99 99", "outside the 30x20 image"),
        ("run,0,5,S1,,2", "upgrade"),
    ],
)
def test_a_faulty_label_file_is_explained(labelled, rows, message):
    with pytest.raises(InputError, match=message):
        labelled(rows)
