"""Installs the ROS package as colcon would, and runs tests/launch_files on it wherever launch_testing exists."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from perception.environment.installation import with_workspace
from perception.environment.ros import ros_environment
from perception.graphs.nodes import GRAPHS, graph_nodes

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder, environment = tmp_path_factory.mktemp("workspace"), ros_environment(isolated=True)
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), environment["PATH"]])
    environment["CMAKE_PREFIX_PATH"] = environment["AMENT_PREFIX_PATH"]
    options = [f"-DCMAKE_INSTALL_PREFIX={folder / 'install'}", f"-DPython3_EXECUTABLE={sys.executable}", "-GNinja"]
    for arguments in (["-S", ROOT / "src/perception", "-B", folder, *options], ["--build", folder, "-t", "install"]):
        subprocess.run(["cmake", *arguments], env=environment, check=True)
    return folder / "install"


@pytest.mark.parametrize("name", GRAPHS)
def test_the_package_holds_all_that_a_launch_file_needs(prefix, name):
    for path in (f"launch/{name}.launch.py", f"config/rviz/{name}.rviz", "models/cloth/model.onnx", "models/liquid"):
        assert (prefix / "share/perception" / path).exists()
    for spec in graph_nodes(name, {}):
        assert os.access(prefix / "lib/perception" / spec.executable, os.X_OK)


@pytest.mark.parametrize("name", GRAPHS)
def test_with_launch_testing(prefix, tmp_path, name):
    pytest.importorskip("launch_testing", reason="launch_testing comes with a ROS 2 installation")
    tests, environment = ROOT / "tests/launch_files", with_workspace(ros_environment(isolated=True), prefix)
    environment |= {
        "PYTHONPATH": os.pathsep.join([str(tests), environment["PYTHONPATH"]]),
        "ROS_LOG_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "launch_testing.launch_test", tests / f"{name}.py"]
    assert subprocess.run(command, env=environment, timeout=600, check=False).returncode == 0
