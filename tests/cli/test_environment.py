"""Entering the ROS environment, and the cache of built interfaces."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from perception.environment.installation import SITE_PACKAGES, ros_prefix, with_workspace
from perception.environment.interfaces import cached_build, interface_prefixes
from perception.environment.ros import ros_environment
from perception_core.errors import PerceptionError
from perception_core.resources import interfaces_dir

pytest.importorskip("rclpy")

ENTER = "from perception.environment.ros import enter_ros_environment\n"
BUILD = """
import os, pathlib, sys
from perception.environment.interfaces import cached_build
print(cached_build("tiny_msgs", pathlib.Path(sys.argv[1]), dict(os.environ)))
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False, **options)


@pytest.fixture
def outside():
    """The environment of a user's shell."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PERCEPTION_", "_ROS_WHEELS"))}


@pytest.fixture
def tiny_package(tmp_path, monkeypatch):
    """The sources of a package with one message, and an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    source = tmp_path / "tiny msgs"
    shutil.copytree(interfaces_dir() / "cmake", source / "cmake")
    for name in ("package.xml", "CMakeLists.txt"):
        (source / name).write_text((interfaces_dir() / name).read_text().replace("perception_interfaces", "tiny_msgs"))
    (source / "msg").mkdir()
    (source / "msg" / "Tiny.msg").write_text("int32 answer 42\n")
    return source


def test_a_program_restarts_once_and_keeps_its_process_arguments_and_input(outside):
    source = ENTER + (
        "import os, sys\n"
        "print(os.getpid())\n"
        "enter_ros_environment(isolated=True)\n"
        "enter_ros_environment(isolated=True)\n"
        "enter_ros_environment()\n"
        "import rclpy.type_support, control_msgs.action, perception_interfaces.action\n"
        "rclpy.type_support.check_for_type_support(control_msgs.action.FollowJointTrajectory)\n"
        "print(sys.argv[1:], sys.stdin.read())\n"
    )
    result = python("-c", source, "two words", env=outside, input="typed")
    assert result.returncode == 0, result.stderr
    before, after, rest = result.stdout.splitlines()
    assert before == after
    assert rest == "['two words'] typed"


def test_a_program_on_standard_input_is_refused_rather_than_lost(outside):
    result = python("-", env=outside, input=ENTER + "enter_ros_environment()")
    assert result.returncode == 1
    assert "save it to a file" in result.stderr


def test_the_node_launcher_becomes_the_node_so_that_signals_reach_it(outside, tmp_path):
    (tmp_path / "waiter.py").write_text("import os, sys\nprint(os.getpid(), *sys.argv[1:], flush=True)\ninput()\n")
    command = [sys.executable, "-m", "perception.environment", "waiter", "--ros-args"]
    with subprocess.Popen(command, cwd=tmp_path, env=outside, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        assert node.stdout.readline().decode().split() == [str(node.pid), "--ros-args"]
        node.terminate()
        assert node.wait() == -signal.SIGTERM


def test_the_command_starts_without_ros_a_compiler_or_a_cache(outside, tmp_path):
    bare = outside | {"PATH": "", "XDG_CACHE_HOME": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"}
    result = python("-c", "from perception.cli.main import main; main()", "--help", env=bare)
    assert result.returncode == 0, result.stderr
    assert "perception.cli.main" in result.stderr
    assert "rclpy" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_killed_build_is_redone_once_for_all_who_wait(tiny_package, tmp_path):
    command = [sys.executable, "-c", BUILD, str(tiny_package)]
    with subprocess.Popen(command, start_new_session=True) as killed:
        while killed.poll() is None and not list(tmp_path.glob("cache/**/CMakeCache.txt")):
            time.sleep(0.05)
        os.killpg(killed.pid, signal.SIGKILL)
    assert not list(tmp_path.glob("cache/**/finished"))

    builders = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    (first, first_log), (second, second_log) = (builder.communicate() for builder in builders)
    assert first == second != "", first_log
    assert (first_log + second_log).count("Building tiny_msgs") == 1

    round_trip = (
        "from rclpy.serialization import *; from tiny_msgs.msg import Tiny\n"
        "print(deserialize_message(serialize_message(Tiny()), Tiny).answer)"
    )
    assert python("-c", round_trip, env=with_workspace(ros_environment(), Path(first.strip()))).stdout == "42\n"

    without_compiler = dict(os.environ, CC="missing-cc")
    assert cached_build("tiny_msgs", tiny_package, without_compiler) == Path(first.strip())
    (tiny_package / "msg" / "Tiny.msg").write_text("int32 answer 43\n")
    with pytest.raises(PerceptionError, match="missing-cc is missing: sudo apt-get install build-essential"):
        cached_build("tiny_msgs", tiny_package, without_compiler)


def test_missing_python_headers_are_named(tiny_package, tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(PerceptionError, match=r"sudo apt-get install python3\.\d+-dev"):
        cached_build("tiny_msgs", tiny_package, dict(os.environ))


def test_a_failed_build_names_its_log(tiny_package):
    (tiny_package / "CMakeLists.txt").write_text('message(FATAL_ERROR "a typing mistake")')
    with pytest.raises(PerceptionError, match="Building tiny_msgs failed") as failure:
        cached_build("tiny_msgs", tiny_package, dict(os.environ))
    assert "a typing mistake" in Path(str(failure.value).split()[-1]).read_text()


def test_a_sourced_workspace_is_used_only_while_its_definitions_are_current(tmp_path, monkeypatch):
    monkeypatch.setattr("perception.environment.interfaces.cached_build", lambda name, *_: name)
    workspace = {"AMENT_PREFIX_PATH": str(tmp_path)}
    stand_ins = ["control_msgs", "controller_manager_msgs", "example_interfaces", "franka_msgs", "tf2_msgs"]
    assert interface_prefixes(workspace) == [*stand_ins, "perception_interfaces"]

    shutil.copytree(interfaces_dir(), tmp_path / "share" / "perception_interfaces")
    for real_package in stand_ins:
        (tmp_path / "share" / real_package).mkdir()
        (tmp_path / "share" / real_package / "package.xml").touch()
    assert interface_prefixes(workspace) == []

    (tmp_path / "share" / "perception_interfaces" / "action" / "Pour.action").write_text("---\n---\n")
    assert interface_prefixes(workspace) == ["perception_interfaces"]


def test_the_embedded_ros_is_not_mixed_with_a_sourced_one(tmp_path, monkeypatch):
    (tmp_path / "venv" / SITE_PACKAGES / "ros_rclpy.libs").mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    with pytest.raises(PerceptionError, match="cannot be mixed: run `make setup` in this shell"):
        ros_prefix()


def test_the_stand_in_has_the_type_hash_of_the_real_action():
    prefix = cached_build("control_msgs", interfaces_dir() / "stand_ins" / "control_msgs", dict(os.environ))
    description = json.loads((prefix / "share/control_msgs/action/FollowJointTrajectory.json").read_text())
    jazzy_5_8_0 = "RIHS01_738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6"
    assert description["type_hashes"][0]["hash_string"] == jazzy_5_8_0
