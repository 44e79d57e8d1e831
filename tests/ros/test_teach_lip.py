"""`liquid teach-lip` against a stand-in for a driver whose arm is guided by hand."""

import os
import subprocess
import sys

import numpy as np
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState

from perception.environment.ros import ros_environment
from perception_core.arm.ik import terms
from perception_core.arm.ik.solver import Solver
from perception_core.arm.profile import load_arm
from perception_core.files import read_yaml, write_yaml
from perception_core.geometry import transform
from perception_core.liquid.pouring.source import load_source
from perception_core.resources import config_dir


def test_four_touches_write_a_source_file(probe, namespace, tmp_path):
    arm, lip, profile = load_arm("gen3"), load_source("sim").lip.matrix(), read_yaml(config_dir() / "robots/gen3.yaml")
    profile |= {name: str(config_dir() / "robots" / profile[name]) for name in ("urdf", "spheres")}
    profile["joint_states_topic"] = profile["gripper"]["joint_states_topic"] = f"{namespace}/joint_states"
    write_yaml(tmp_path / "arm.yaml", profile)
    state = JointState(name=[*arm.chain.names, profile["gripper"]["joint"]], position=[0.4] * 8, velocity=[0.0] * 8)
    publisher = probe.node.create_publisher(JointState, profile["joint_states_topic"], 1)

    def publish():
        state.header.stamp = probe.node.get_clock().now().to_msg()
        publisher.publish(state)

    probe.node.create_timer(0.02, publish)
    words = [
        "--robot",
        tmp_path / "arm.yaml",
        "--radius",
        0.04,
        "--height",
        0.12,
        "--mass",
        0.3,
        "--out",
        tmp_path / "s.yaml",
    ]
    command = [sys.executable, "-m", "perception", "liquid", "teach-lip", *map(str, words)]
    with (log := tmp_path / "log").open("w") as prompts:
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=prompts, env=ros_environment(isolated=True))
    try:
        for count, angles in enumerate([(0, 0), (0, 40), (40, 0), (40, 40)]):
            probe.wait_for(lambda count=count: log.read_text().count("Enter") > count, "the prompt")
            touch = transform((0.55, 0, 0.35), Rotation.from_euler("ZY", angles, degrees=True))
            state.position = [*Solver(arm.chain).solve([terms.pose(touch, lip)], arm.profile.home).positions, 0.4]
            os.write(child.stdin.fileno(), b"\n")
        probe.wait_for(lambda: child.poll() is not None, "the command to end")
    finally:
        child.kill()
        child.communicate()
    source = load_source(str(tmp_path / "s.yaml"))
    np.testing.assert_allclose(source.lip.matrix(), lip, atol=0.002)
    assert (source.radius, source.mass, source.grip_width) == (0.04, 0.3, 0.0456)
