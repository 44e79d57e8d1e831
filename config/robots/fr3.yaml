# Franka Research 3 on franka_ros2.
format_version: 1
urdf: fr3.urdf
base_link: fr3_link0
flange_link: fr3_link8
max_acceleration: [10, 10, 10, 10, 10, 10, 10]
max_jerk: [5000, 5000, 5000, 5000, 5000, 5000, 5000]
speed_scale: 0.3
home: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
# The direct feed. /joint_states is a 30 Hz merge.
joint_states_topic: /franka/joint_states
trajectory_action: /fr3_arm_controller/follow_joint_trajectory
