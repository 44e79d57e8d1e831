"""The environment that ROS nodes run in: libraries, generated interfaces and DDS settings. Imports no rclpy."""
