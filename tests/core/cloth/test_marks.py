import numpy as np
import pytest

from perception_core.camera.region import Box
from perception_core.cloth.labelling.marks import Mark, MarkFile
from perception_core.cloth.labelling.preview import guessed_marks
from perception_core.errors import InputError
from perception_core.files import read_csv

MARKS = [Mark(0, ""), Mark(3, "S1"), Mark(10, "S4"), Mark(20, ""), Mark(25, "S5")]


def save(file, marks):
    file.write(marks, 30, file.read(30)[1])


def test_marks_become_spans_and_come_back(tmp_path):
    file = MarkFile(tmp_path / "labels" / "all.csv", tmp_path / "a.mp4", Box(1, 2, 30, 40))
    save(file, MARKS)
    assert file.table.read_text().splitlines() == [
        "file,first_frame,last_frame,state,roi_x0y0x1y1,format_version",
        "../a.mp4,3,9,S1,1 2 30 40,1",
        "../a.mp4,10,19,S4,1 2 30 40,1",
        "../a.mp4,25,29,S5,1 2 30 40,1",
    ]
    assert file.read(30)[0] == MARKS


def test_other_recordings_and_the_users_own_columns_are_kept(tmp_path):
    (table := tmp_path / "labels.csv").write_text(
        'file,first_frame,last_frame,state,note\na.mp4,0,29,S1,"damp, é"\nb.mp4,0,5,crampled,other,stray\n'
    )
    save(MarkFile(table, tmp_path / "a.mp4"), [Mark(0, "S2")])
    rows = [(row["file"], row["state"], row["note"], row["column_6"]) for row in read_csv(table, ())]
    assert sorted(rows) == [("a.mp4", "S2", "damp, é", ""), ("b.mp4", "crampled", "other", "stray")]


@pytest.mark.parametrize("edit", [[Mark(0, "")], [Mark(0, "S1")]])
def test_undo_brings_a_rows_columns_back(tmp_path, edit):
    (table := tmp_path / "labels.csv").write_text("file,first_frame,last_frame,state,note\na,0,9,S1,x\na,10,29,S4,y")
    file = MarkFile(table, tmp_path / "a")
    before, _ = file.read(30)
    save(file, edit)
    save(file, before)
    assert [row["note"] for row in read_csv(table, ())] == ["x", "y"]


def test_one_topics_labels_are_not_taken_for_anothers(tmp_path):
    save(MarkFile(tmp_path / "labels.csv", tmp_path / "a.mcap", topic="/left"), MARKS)
    with pytest.raises(InputError, match="topic /left"):
        MarkFile(tmp_path / "labels.csv", tmp_path / "a.mcap", topic="/right")


def test_a_stale_page_overwrites_nothing(tmp_path):
    one, other = (MarkFile(tmp_path / "labels.csv", tmp_path / "a.mp4") for _ in range(2))
    _, revision = other.read(30)
    save(one, MARKS)
    with pytest.raises(InputError, match="changed elsewhere"):
        other.write([Mark(0, "S7")], 30, revision)
    assert one.read(30)[0] == MARKS


def test_a_spreadsheet_will_not_run_a_file_name(tmp_path):
    file = MarkFile(tmp_path / "labels.csv", tmp_path / "=1+1.mp4")
    save(file, MARKS)
    assert read_csv(file.table, ())[0]["file"] == "./=1+1.mp4"
    assert file.read(30)[0] == MARKS


@pytest.mark.parametrize("marks", [[Mark(-1, "S1")], [Mark(30, "S1")], [Mark(4, "S1"), Mark(4, "S2")], [Mark(0, "S0")]])
def test_bad_marks_are_refused(tmp_path, marks):
    with pytest.raises(InputError):
        save(MarkFile(tmp_path / "labels.csv", tmp_path / "a.mp4"), marks)
    assert not (tmp_path / "labels.csv").exists()


def test_guesses_have_no_flicker_and_no_delay():
    states = np.repeat([0, 6, 0, 3, 1, 3, 4], [20, 2, 18, 20, 3, 17, 20])
    assert guessed_marks(np.eye(11)[states]) == [Mark(0, "S1"), Mark(40, "S4"), Mark(80, "S5")]
    assert guessed_marks(np.eye(11)[[6]]) == [Mark(0, "S7")]
