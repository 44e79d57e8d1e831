"""A graph as a description for `ros2 launch`."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from perception.environment.dds import dds_variables
from perception.graphs.arguments import declared_arguments
from perception.graphs.nodes import graph_nodes

# Before launch escalates a Ctrl-C, a skill gets this long to bring the arm to a safe pose.
_SHUTDOWN_SECONDS = "15"


def describe_graph(name: str) -> LaunchDescription:
    declared = declared_arguments(name)

    def nodes(context: LaunchContext) -> list[Node]:
        given = {argument: context.launch_configurations[argument] for argument in declared}
        return [
            Node(
                package=spec.package,
                executable=spec.executable,
                # Left out, an enclosing PushRosNamespace applies.
                namespace=None if spec.namespace == "/" else spec.namespace,
                parameters=[spec.parameters],
                remappings=list(spec.remappings.items()),
                arguments=list(spec.arguments),
                additional_env=dds_variables(),
                output="screen",
                sigterm_timeout=_SHUTDOWN_SECONDS,
            )
            for spec in graph_nodes(name, given)
        ]

    arguments = [
        DeclareLaunchArgument(argument, default_value=default, description=description)
        for argument, (default, description) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
