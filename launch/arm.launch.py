"""Serves /arm/move and /arm/grip."""

from launch import LaunchDescription

from perception.graphs.launch_description import describe_graph


def generate_launch_description() -> LaunchDescription:
    return describe_graph("arm")
