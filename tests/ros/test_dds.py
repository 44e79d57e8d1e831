"""DDS over real sockets: camera frames get through, and isolated runs stay on loopback in their own domain."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

from perception.environment.ros import dds_variables, ros_environment
from perception_core.resources import config_dir

pytest.importorskip("rclpy")

FRAMES = 100

CAMERA = """
import rclpy, sys
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
rclpy.init()
qos = QoSProfile(depth=10, reliability=ReliabilityPolicy[sys.argv[1]])
node = rclpy.create_node("camera")
publisher = node.create_publisher(Image, "frames", qos)
image = Image(height=720, width=1280, step=3840, encoding="rgb8")
image.data.frombytes(bytes(range(256)) * (720 * 3840 // 256))
print("ready", flush=True)
for line in sys.stdin:
    image.header.frame_id = line.strip()
    publisher.publish(image)
node.destroy_node()
rclpy.shutdown()
"""

CLAIM = """
import os, sys
from perception.environment.ros import enter_ros_environment
enter_ros_environment(isolated=True)
print(os.environ["ROS_DOMAIN_ID"], flush=True)
sys.stdin.read()
"""


@contextmanager
def program(source, *arguments, **options):
    """A Python program that has printed its first line, and that ends when its input closes."""
    command = [sys.executable, "-c", source, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as process:
        yield process, process.stdout.readline().strip()
    assert process.returncode == 0


def bound_addresses(pid):
    """(address in the kernel's hexadecimal, port) of every IP socket of a process."""
    inodes = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            inodes.add(str(descriptor.readlink()))
    tables = [table for pattern in ("udp", "udp6", "tcp", "tcp6") for table in Path("/proc/net").glob(pattern)]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    local = [row[1].split(":") for row in rows if f"socket:[{row[9]}]" in inodes]
    return [(address, int(port, 16)) for address, port in local]


@pytest.mark.parametrize("reliability", ["BEST_EFFORT", "RELIABLE"])
def test_every_720p_frame_reaches_another_process(reliability):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from sensor_msgs.msg import Image

    context = rclpy.Context()
    context.init()
    node = rclpy.create_node("viewer", context=context, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    pixels = bytes(range(256)) * (720 * 3840 // 256)
    intact = {}
    qos = QoSProfile(depth=10, reliability=ReliabilityPolicy[reliability])
    node.create_subscription(
        Image, "frames", lambda image: intact.update({image.header.frame_id: image.data.tobytes() == pixels}), qos
    )

    def send(camera, names, spins):
        print(*names, sep="\n", file=camera.stdin, flush=True)
        for _ in range(spins):
            if intact.keys() >= set(names):
                return True
            executor.spin_once(timeout_sec=0.1)
        return False

    try:
        with program(CAMERA, reliability, env=ros_environment(isolated=True)) as (camera, _):
            assert any(send(camera, ["hello"], spins=3) for _ in range(200)), "the processes never met"
            for first in range(0, FRAMES, 5):  # bursts, as after a stall: 14 MB at once
                assert send(camera, [str(index) for index in range(first, first + 5)], spins=200)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
    assert len(intact) == FRAMES + 1
    assert all(intact.values())


def test_isolated_nodes_bind_to_loopback_whatever_the_user_has_set(monkeypatch, tmp_path):
    # The user's profile and peer are on 127.0.0.2, so nothing leaves the machine even if this test fails.
    users_profile = tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml"
    users_profile.write_text((config_dir() / "fastdds_loopback.xml").read_text().replace("127.0.0.1", "127.0.0.2"))
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(users_profile))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.2")
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_not_installed")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.2", 0))
        monkeypatch.setenv("ROS_DISCOVERY_SERVER", f"127.0.0.2:{server.getsockname()[1]}")
        environment = ros_environment(isolated=True)
        with program(CAMERA, "RELIABLE", env=environment, cwd=tmp_path) as (camera, _):
            sockets = bound_addresses(camera.pid)
        with pytest.raises(BlockingIOError):
            server.recv(1, socket.MSG_DONTWAIT)

    # The kernel routes nothing from a socket on 127.0.0.1 to another machine, nor from one to it.
    assert {address for address, _ in sockets} == {"0100007F"}
    assert int(environment["ROS_DOMAIN_ID"]) in {(port - 7400) // 250 for _, port in sockets}


def test_concurrent_runs_hold_different_domains():
    with program(CLAIM) as (_, first), program(CLAIM) as (_, second):
        assert len({first, second, os.environ["ROS_DOMAIN_ID"], "0", ""}) == 5


def test_a_domain_with_leftover_nodes_is_passed_over():
    with socket.socket(type=socket.SOCK_DGRAM) as leftover:
        with program(CLAIM) as (_, domain):
            leftover.bind(("127.0.0.1", 7400 + 250 * int(domain) + 12))
        with program(CLAIM) as (_, next_domain):
            assert next_domain not in (domain, "")


def test_one_process_keeps_one_domain():
    assert ros_environment(isolated=True)["ROS_DOMAIN_ID"] == os.environ["ROS_DOMAIN_ID"]


@pytest.mark.parametrize("setting", ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"])
def test_the_users_own_profile_wins(monkeypatch, setting):
    monkeypatch.delenv("FASTRTPS_DEFAULT_PROFILES_FILE")
    monkeypatch.delenv("FASTDDS_DEFAULT_PROFILES_FILE")
    assert ros_environment()[setting] == str(config_dir() / "fastdds.xml")
    monkeypatch.setenv(setting, "mine.xml")
    assert dds_variables() == {}
    assert ros_environment()[setting] == "mine.xml"


def test_the_everyday_profile_has_the_shared_memory_that_is_tested_here():
    def shared_memory(name):
        transports = ElementTree.parse(config_dir() / name).findall(".//{*}transport_descriptor")
        return [ElementTree.tostring(each) for each in transports if each.findtext("{*}type") == "SHM"]

    assert shared_memory("fastdds.xml") == shared_memory("fastdds_loopback.xml") != []
