"""A pytest plugin that moves the test process into a private ROS domain on loopback.

pyproject.toml loads it with -p, which is before pytest captures output or imports any conftest.py.
Without ROS, the library's tests still run.
"""

from importlib.util import find_spec

if find_spec("rclpy"):
    from perception.environment.ros import enter_ros_environment

    enter_ros_environment(isolated=True)
