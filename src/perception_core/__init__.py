"""Perception and manipulation on arrays and dataclasses, with no ROS and no simulator."""
