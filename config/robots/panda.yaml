# Franka Panda, with the names of franka_ros2 v0.1.0, the last release that supports it. It needs no franka_msgs.
format_version: 1
urdf: panda.urdf
spheres: spheres/panda.yaml
base_link: panda_link0
flange_link: panda_link8
max_acceleration: [15, 7.5, 10, 12.5, 15, 20, 20]
max_jerk: [7500, 3750, 5000, 6250, 7500, 10000, 10000]
speed_scale: 0.3
home: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
joint_states_topic: /franka/joint_states
trajectory_action: /panda_arm_controller/follow_joint_trajectory
gripper:
  kind: command
  action: /panda_gripper/gripper_action
  joint_states_topic: /panda_gripper/joint_states
  joint: panda_finger_joint1
  widths: [0.0, 0.08]
  positions: [0.0, 0.04]
  max_force: 70
  needs_width: true
