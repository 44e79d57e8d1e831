"""A launch_testing test of open_book.launch.py."""

import os
import tempfile
import unittest

from launched import TestShutdown, including  # noqa: F401
from perception_interfaces.action import ExecuteConstrainedTask, LearnConstrainedTask

from perception.ros.probe import Probe

DATA = tempfile.TemporaryDirectory()


def generate_test_description():
    os.environ["XDG_DATA_HOME"] = DATA.name
    return including("open_book.launch.py")


class TestRunning(unittest.TestCase):
    def test_one_book_is_shown_and_another_opened(self):
        with Probe() as probe:
            for kind, name in ((LearnConstrainedTask, "learn"), (ExecuteConstrainedTask, "execute")):
                goal = probe.send_goal(kind, f"/launched/{name}_constrained_task", kind.Goal(task="book"))
                result = probe.result(goal.ended, name, 300).result
                assert result.code == "SUCCESS", result.message
        assert result.opened > 2.1
