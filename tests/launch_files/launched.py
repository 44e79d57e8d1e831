"""What the launch tests share."""

import unittest
from pathlib import Path

import launch_testing
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest


def including(name):
    path = Path(get_package_share_directory("perception")) / "launch" / name
    return LaunchDescription(
        [IncludeLaunchDescription(str(path), launch_arguments=[("namespace", "launched")]), ReadyToTest()]
    )


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
