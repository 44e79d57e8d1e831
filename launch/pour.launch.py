"""Serves /pour, and publishes /liquid/level, /liquid/mask and /liquid/overlay."""

from launch import LaunchDescription

from perception.graphs.launch_description import describe_graph


def generate_launch_description() -> LaunchDescription:
    return describe_graph("pour")
