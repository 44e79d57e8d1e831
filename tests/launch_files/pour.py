"""A launch_testing test of pour.launch.py."""

import unittest

from launched import TestShutdown, including  # noqa: F401
from perception_interfaces.action import Pour

from perception.ros.probe import Probe


def generate_test_description():
    return including("pour.launch.py")


class TestRunning(unittest.TestCase):
    def test_a_pour_reaches_half(self):
        with Probe() as probe:
            goal = probe.send_goal(Pour, "/launched/pour", Pour.Goal(target_fill=0.5))
            result = probe.result(goal.ended, "the pour", 300).result
        assert result.code == "SUCCESS", result.message
        assert abs(result.final_fill - 0.5) <= 0.03
