"""ROS 2 nodes. Each converts, calls the library and publishes."""
