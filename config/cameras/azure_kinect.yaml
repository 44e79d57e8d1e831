# Azure_Kinect_ROS_Driver. Its launch file defaults to 5 frames a second; pouring needs fps:=30.
format_version: 1
color_topic: /rgb/image_raw
depth_topic: /depth_to_rgb/image_raw
raw_depth_topic: /depth/image_raw
