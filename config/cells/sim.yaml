# The simulator's cell. Metres, in the arm's base frame.
format_version: 1
table_height: 0.0
workspace:
  min: [-0.5, -0.7, 0.0]
  max: [1.0, 0.7, 1.2]
targets:
  # The centre of the cup's rim. The simulated arm starts with the source facing along this frame's x axis.
  cup:
    position: [0.6, -0.15, 0.14]
