# Kinova Gen3 with seven joints and a Robotiq 2F-85, on ros2_kortex. That driver exports no wrench.
format_version: 1
urdf: gen3.urdf
spheres: spheres/gen3.yaml
base_link: base_link
flange_link: end_effector_link
max_acceleration: [8.6, 8.6, 8.6, 8.6, 8.6, 8.6, 8.6]
# Kinova states no jerk limit. This one is ours: full acceleration in about 20 ms.
max_jerk: [400, 400, 400, 400, 400, 400, 400]
speed_scale: 0.3
home: [0, 0.262, 3.1415, -2.269, 0, 0.960, 1.571]
joint_states_topic: /joint_states
trajectory_action: /joint_trajectory_controller/follow_joint_trajectory
gripper:
  kind: command
  action: /robotiq_gripper_controller/gripper_cmd
  joint_states_topic: /joint_states
  joint: robotiq_85_left_knuckle_joint
  # From the linkage's dimensions. The driver takes its force from its own gripper_max_force.
  widths: [0.0, 0.0234, 0.0456, 0.0664, 0.085]
  positions: [0.8, 0.6, 0.4, 0.2, 0.0]
  max_force: 235
faults:
  kind: kinova
  topic: /fault_controller/internal_fault
  reset_service: /fault_controller/reset_fault
  controllers: [joint_trajectory_controller]
