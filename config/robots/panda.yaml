# Franka Panda, with the names of franka_ros2 v0.1.0, the last release that supports it.
format_version: 1
urdf: panda.urdf
base_link: panda_link0
flange_link: panda_link8
max_acceleration: [15, 7.5, 10, 12.5, 15, 20, 20]
max_jerk: [7500, 3750, 5000, 6250, 7500, 10000, 10000]
speed_scale: 0.3
home: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
joint_states_topic: /franka/joint_states
trajectory_action: /panda_arm_controller/follow_joint_trajectory
