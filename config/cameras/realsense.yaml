# realsense-ros with its default camera name and namespace.
format_version: 1
color_topic: /camera/camera/color/image_raw
depth_topic: /camera/camera/aligned_depth_to_color/image_raw  # needs align_depth.enable:=true
raw_depth_topic: /camera/camera/depth/image_rect_raw
