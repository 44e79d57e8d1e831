import numpy as np
import pytest

from perception_core.articulation.joints import tracks
from perception_core.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "track.txt").write_bytes(text.encode())
        return tracks.read_track(tmp_path / "track.txt")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.5 -1 2.25\n1.5 3 4\n",
        "  5e-1   -1\t2.25 \n\n\n1.5 3 4",
        "0.5,-1,2.25\r\n,,\r\n1.5, 3, 4,\r\n",
        "\ufeffx;y;z\n0,5;-1;2,25\n1,5;3;4\n",
        "0,5\t-1\t2,25\n1,5\t3\t4\n",
        "0,5 -1 2,25\n1,5 3 4\n",
        '"X","Y","Z"\n"0,5","-1","2,25"\n"1,5","3","4"\n',
        "# a door, 2 runs\n0.5 -1 2.25 # shut\n% open\n1.5 3 4\n",
        "Door 7\n\ntime,z,y,x,remark\n0.0,2.25,-1,0.5,shut\n0.1,4,3,1.5,\n",
        "# timestamp tx ty tz\n100 0.5 -1 2.25\n101 1.5 3 4\n",
        "x [mm];y (cm);z_m\n500;-100;2.25\n1500;300;4\n",
        "x [mm] y [cm] z [m]\n500 -100 2.25\n1500 300 4\n",
        "x,y,z\nmm,(cm),m\n500,-100,2.25\n1500,300,4\n",
        "# x y z in metres\n0.5 -1 2.25\n1.5 3 4\n",
        "x,y,z,rot_x,rot_y,rot_z,vel_x,vel_y,vel_z\n0.5,-1,2.25,9,9,9,8,8,8\n1.5,3,4,9,9,9,8,8,8\n",
        "0.5 -1 2.25 nan nan nan nan\n1.5 3 4 nan nan nan nan\n",
        "east,north,up\n0.5,-1,2.25\n1.5,3,4\n",
        "x y z\n0.5 -1 2.25\nx y z\n1.5 3 4\n",
    ],
)
def test_every_spelling_reads_the_same(read, text):
    track = read(text)
    assert track.positions.tolist() == [[0.5, -1, 2.25], [1.5, 3, 4]]
    assert (track.orientations, track.skipped) == (None, 0)


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3 0.6 0 0 0.8",
        "1 2 3 0.6 0 0 0.8 0.5 0.56",
        "x y z qx qy qz qw w h\n1 2 3 0.6 0 0 0.8 0.5 0.56",
        "t,x,y,z,qw,qx,qy,qz\n9,1,2,3,0.8,0.6,0,0",
        "%time,"
        + ",".join([f"field.pose.position.{a}" for a in "xyz"] + [f"field.pose.orientation.{a}" for a in "xyzw"])
        + "\n9,1,2,3,0.6,0,0,0.8",
    ],
)
def test_orientations(read, text):
    track = read(text)
    assert (track.positions.tolist(), track.orientations.tolist()) == ([[1, 2, 3]], [[0.6, 0, 0, 0.8]])


def test_lost_samples_are_counted_and_keep_their_rows(read):
    track = read("nan,nan,nan\n1,2,3\n1,,3\nNaN\n4,5,inf\n#DIV/0!,#N/A,3\n4,5,6\n")
    assert track.skipped == 5
    assert np.flatnonzero(np.isfinite(track.positions).any(axis=1)).tolist() == [1, 6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no samples"),
        ("# x y z in mm\n1 2 3\n", "put the unit in a header"),
        ("0 1 2 3\n1 1 2 3\n", "4 columns, not 3, 7 or 9"),
        ("0,5,1,5,2,5\n", "6 columns"),
        ("1 2 3\n4 5\n", "line 2 has 2 columns"),
        ("1 2 3\n4 5 six\n", "line 2: 'six' is not a number"),
        ("1 2 3x\n4 5 6\n", "line 1"),
        ("time,a,b\n1,2,3\n", "names the columns x, y and z"),
        ("x,y,z,qx,qy\n1,2,3,0,0\n", "name all four"),
        ("x,y,z\nin,in,in\n1,2,3\n", "line 2: 'in' is not a number"),
        ("x,y,z,q0,q1,q2,q3\n1,2,3,1,0,0,0\n", "order"),
        ("x,y,z,x\n1,2,3,4\n", "rename one"),
        ("x [in],y [in],z [in]\n1,2,3\n", "unit"),
        ("7 1 2 3 0.1 0.2 0.3\n", "quaternion has length"),
    ],
)
def test_what_is_unclear_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read("1 2 3\n" * 3)
