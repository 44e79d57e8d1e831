"""Serves /learn_constrained_task and /execute_constrained_task."""

from launch import LaunchDescription

from perception.graphs.launch_description import describe_graph


def generate_launch_description() -> LaunchDescription:
    return describe_graph("open_book")
