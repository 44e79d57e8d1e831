"""A launch_testing test of arm.launch.py."""

import unittest

from launched import TestShutdown, including  # noqa: F401
from perception_interfaces.action import MoveArm

from perception.ros.probe import Probe


def generate_test_description():
    return including("arm.launch.py")


class TestRunning(unittest.TestCase):
    def test_the_arm_reaches_a_target(self):
        with Probe() as probe:
            goal = probe.send_goal(MoveArm, "/launched/arm/move", MoveArm.Goal(target="side"))
            result = probe.result(goal.ended, "the motion", 300).result
        assert result.code == "SUCCESS", result.message
