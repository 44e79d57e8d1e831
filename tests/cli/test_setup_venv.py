"""What `make setup` decides. The commands that it would run are recorded instead."""

import importlib.util
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


@pytest.fixture
def setup(tmp_path, monkeypatch):
    """The script, on a copy of the project files, as a user on x86-64 with everything installed and no ROS."""
    spec = importlib.util.spec_from_file_location("setup_venv", ROOT / "scripts" / "setup_venv.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    for path in (ROOT / "pyproject.toml", *ROOT.glob("constraints*.txt")):
        shutil.copy(path, tmp_path)
    script.ROOT, script.VENV, script.RECORD = tmp_path, tmp_path / ".venv", tmp_path / ".venv" / "setup.json"
    script.VENV.mkdir()
    script.describe = lambda python: {
        "executable": python, "version": "3.12", "headers": True, "venv": True, "numpy": "1.26.2"
    }  # fmt: skip
    script.words = []
    script.run = lambda *command: script.words.extend(command)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: name)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    return script


def words_run(setup, *extras):
    setup.words.clear()
    setup.main(list(extras))
    return " ".join(setup.words)


def source_ros(prefix, monkeypatch):
    python = f"python{sysconfig.get_python_version()}"
    (prefix / "lib" / python / "site-packages" / "rclpy").mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin" / python).symlink_to(sys.executable)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix))


def test_with_nothing_sourced_the_wheels_are_installed_and_pytorch_is_not(setup):
    words = words_run(setup)
    assert "ros-jazzy-rclpy" in words
    assert "torch>" not in words
    assert "--system-site-packages" not in words


def test_a_sourced_ros_gets_a_new_venv_with_its_own_numpy_and_no_wheels(setup, tmp_path, monkeypatch):
    words_run(setup)
    source_ros(tmp_path / "jazzy", monkeypatch)
    words = words_run(setup)
    assert "--clear --system-site-packages" in words
    assert "ros-jazzy" not in words
    pins = setup.read_pins(".venv/constraints.txt")
    assert pins["numpy"] == "1.26.2"
    assert pins["opencv-python-headless"].startswith("4.")


def test_the_venvs_own_wheels_do_not_count_as_a_sourced_ros(setup, monkeypatch):
    words_run(setup)
    source_ros(setup.VENV, monkeypatch)
    assert words_run(setup) == ""


def test_packages_are_installed_again_only_for_new_pins_or_extras(setup, tmp_path):
    words_run(setup)
    assert words_run(setup) == ""
    assert "torch>" in words_run(setup, "train")
    assert words_run(setup) == ""
    with (tmp_path / "constraints.txt").open("a") as pins:
        pins.write("tqdm==4.66.0\n")
    words = words_run(setup)
    assert "torch>" in words
    assert "--clear" not in words


def test_a_missing_library_is_installed_by_root_and_named_to_others(setup, monkeypatch):
    monkeypatch.setattr("ctypes.util.find_library", lambda name: name != "EGL")
    with pytest.raises(SystemExit, match="sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri"):
        words_run(setup)
    monkeypatch.setattr("os.geteuid", lambda: 0)
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "--no-install-recommends libegl1" in words_run(setup)


@pytest.mark.parametrize("system_numpy", [None, "1.26.4"])
def test_every_requirement_has_a_pin_within_its_range(setup, system_numpy):
    project = setup.tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = setup.choose_pins(system_numpy)
    if system_numpy:
        del project["optional-dependencies"]["bench"]  # its peers need NumPy 2
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert pins[requirement.name] in requirement.specifier
