"""A launch_testing test of cloth_monitor.launch.py."""

import unittest

from launched import TestShutdown, including  # noqa: F401
from perception_interfaces.msg import ClothState

from perception.ros.probe import Probe


def generate_test_description():
    return including("cloth_monitor.launch.py")


class TestRunning(unittest.TestCase):
    def test_the_states_follow_the_cloth(self):
        with Probe() as probe:
            states = probe.collect(ClothState, "/launched/cloth/state", lambda message: message.state)
            probe.wait_for(lambda: {"S9", "S4", "S5"} <= set(states), "the cloth to be laid down and folded", 300)
        assert states.index("S9") < states.index("S5")
