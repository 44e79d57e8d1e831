# The simulator's source: a 750 ml beaker gripped from the side. Metres.
format_version: 1
# In the flange's frame. z points up the beaker, and x the way the water leaves.
lip:
  position: [0.06, -0.0425, 0.15]
  orientation: [0.5, -0.5, 0.5, -0.5]
radius: 0.0425
height: 0.133
