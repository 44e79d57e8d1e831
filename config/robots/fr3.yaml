# Franka Research 3 with the Franka Hand, on franka_ros2 3.3 or later.
format_version: 1
urdf: fr3.urdf
spheres: spheres/fr3.yaml
base_link: fr3_link0
flange_link: fr3_link8
max_acceleration: [10, 10, 10, 10, 10, 10, 10]
max_jerk: [5000, 5000, 5000, 5000, 5000, 5000, 5000]
# The robot trips if a joint nears an end of its range faster than this allows.
slowdown:
  gain: [12.0, 5.17, 7.0, 8.0, 34.0, 11.0, 34.0]
  beyond: [0.0064, 0.0081, 0.0058, 0.0060, 0.0036, 0.0035, 0.0037]
  offset: [0.30, 0.20, 0.20, 0.30, 0.35, 0.35, 0.35]
speed_scale: 0.3
home: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
# The direct feed. /joint_states is a 30 Hz merge.
joint_states_topic: /franka/joint_states
trajectory_action: /fr3_arm_controller/follow_joint_trajectory
gripper:
  kind: franka
  action: /franka_gripper
  joint_states_topic: /franka_gripper/joint_states
  joint: fr3_finger_joint1
  widths: [0.0, 0.08]
  positions: [0.0, 0.04]
  max_force: 70
wrench:
  topic: /franka_robot_state_broadcaster/external_wrench_in_base_frame
  exerted_by: robot
payload:
  service: /service_server/set_load
  controllers: [fr3_arm_controller]
faults:
  kind: franka
  topic: /franka_robot_state_broadcaster/robot_state
  recovery_action: /action_server/error_recovery
  hardware: FrankaHardwareInterface
  controllers: [joint_state_broadcaster, franka_robot_state_broadcaster, fr3_arm_controller]
