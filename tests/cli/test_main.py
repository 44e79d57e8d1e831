import subprocess
import sys

import pytest

from perception.cli.main import COMMANDS, main
from perception.cli.output import print_rows


@pytest.mark.parametrize(
    "words", [["fold"], ["cloth"], ["demo", "soup"], ["demo", "--seed", "-1"], ["bench", "ik", "--trials", "0"]]
)
def test_bad_usage_is_one_line_and_status_2(capsys, words):
    assert main(words) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_loads_nothing_heavy(command):
    program = (
        "import atexit, sys; from perception.cli.main import main; "
        "atexit.register(lambda: print({'numpy', 'rclpy', 'torch'} & set(sys.modules))); main(sys.argv[1:])"
    )
    output = subprocess.check_output([sys.executable, "-c", program, command, "--help"], text=True)
    assert output.startswith(f"usage: perception {command}")
    assert output.endswith("set()\n")


def test_a_file_name_cannot_write_to_the_terminal(capsys):
    print_rows([{"source": "a\x1b[2J\n.png", "fill": None, "box": (1.0, 2.5)}], as_json=False)
    assert capsys.readouterr().out.splitlines()[1].split() == [r"'a\x1b[2J\n.png'", "-", "1,2.5"]


@pytest.mark.parametrize(
    ("words", "folder", "frames"), [("cloth classify", "cloth/paper_frames", 35), ("liquid level", "liquid", 41 + 438)]
)
def test_the_real_data_is_read_as_it_is_laid_out(shared_data, capsys, words, folder, frames):
    assert main([*words.split(), str(shared_data / folder), "--json"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == frames
