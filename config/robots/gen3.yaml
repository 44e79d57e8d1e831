# Kinova Gen3 with seven joints, on ros2_kortex.
format_version: 1
urdf: gen3.urdf
base_link: base_link
flange_link: end_effector_link
max_acceleration: [8.6, 8.6, 8.6, 8.6, 8.6, 8.6, 8.6]
# Kinova states no jerk limit. This one is ours: full acceleration in about 20 ms.
max_jerk: [400, 400, 400, 400, 400, 400, 400]
speed_scale: 0.3
home: [0, 0.262, 3.1415, -2.269, 0, 0.960, 1.571]
joint_states_topic: /joint_states
trajectory_action: /joint_trajectory_controller/follow_joint_trajectory
