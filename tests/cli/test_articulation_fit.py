import json

import numpy as np
import pytest

from perception.cli.main import main


@pytest.fixture
def door(tmp_path):
    angles = np.linspace(0, 1.5, 40)
    points = np.column_stack([0.4 * np.cos(angles), 0.4 * np.sin(angles), 0 * angles + 1])
    points[5], points[20] = np.nan, (3, 3, 3)
    np.savetxt(tmp_path / "door.csv", points, delimiter=",", header="x,y,z")
    return str(tmp_path / "door.csv")


def test_json(door, capsys):
    assert main(["articulation", "fit", door, "--json"]) == 0
    row = json.loads(capsys.readouterr().out)
    expected = {"source": door, "model": "revolute", "axis": [0, 0, 1], "center": [0, 0, 1], "radius": 0.4, "rms": 0}
    expected |= {"span": 1.5, "points": 39, "outliers": 1, "skipped": 1, "too_short": False, "note": None}
    assert {key: row[key] for key in expected} == expected


def test_table_of_a_tree(door, tmp_path, capsys):
    np.savetxt(tmp_path / "drawer.txt", np.outer(np.linspace(0, 1, 40) ** 2, [0.3, 0, 0]))
    assert main(["articulation", "fit", "--tree", door, str(tmp_path / "drawer.txt")]) == 0
    columns = [line.split()[1:3] for line in capsys.readouterr().out.splitlines()]
    assert columns == [["parent", "model"], ["world", "prismatic"], ["world", "revolute"]]


def test_two_points_get_one_clear_line(tmp_path, capsys):
    (tmp_path / "two.txt").write_text("0 0 0\n1 0 0\n")
    assert main(["articulation", "fit", str(tmp_path / "two.txt")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "two.txt: a joint needs at least 3 points, but the track has 2" in line
