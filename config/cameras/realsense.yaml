# realsense-ros with its default camera name and namespace.
format_version: 1
color_topic: /camera/camera/color/image_raw
