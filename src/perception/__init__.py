"""The ROS 2 package: nodes, the `perception` command, demos and benchmarks."""
