# The simulator. The name is relative, so it follows namespace:=.
format_version: 1
color_topic: sim/camera/color/image_raw
depth_topic: sim/camera/aligned_depth_to_color/image_raw
