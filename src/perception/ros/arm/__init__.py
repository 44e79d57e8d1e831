"""An arm behind its ROS driver, and the ROS runner of skills."""
