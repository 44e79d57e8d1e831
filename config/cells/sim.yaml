# The simulator's cell. Metres, in the arm's base frame; quaternions x, y, z, w.
format_version: 1
table_height: 0.0
workspace:
  min: [-0.6, -0.8, -0.05]
  max: [1.0, 0.8, 1.3]
# In the flange's frame: the point between the fingertips, and the gripper's shape.
tool:
  position: [0, 0, 0.15]
  shapes:
    - {position: [0, 0, 0.04], cylinder: {radius: 0.045, length: 0.08}}
    - {position: [0, 0, 0.12], box: [0.03, 0.11, 0.08]}
obstacles:
  post: {position: [0.5, 0.3, 0.2], cylinder: {radius: 0.03, length: 0.4}}
keep_out:
  operator: {position: [-0.45, -0.65, 0.65], box: [0.3, 0.3, 1.3]}
targets:
  # The centre of the cup's rim. The simulated arm starts with the source facing along this frame's x axis.
  cup: {position: [0.6, -0.15, 0.14]}
  # Poses for the tool, pointing down.
  front: {position: [0.5, 0.0, 0.2], orientation: [1, 0, 0, 0]}
  side: {position: [0.25, 0.5, 0.2], orientation: [1, 0, 0, 0]}
