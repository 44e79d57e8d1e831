# The simulator's source: a 750 ml beaker, in a holder that is gripped from the side. Metres and kilograms.
format_version: 1
# In the flange's frame. z points up the beaker, and x the way the water leaves.
lip:
  position: [0.06, -0.0425, 0.15]
  orientation: [0.5, -0.5, 0.5, -0.5]
radius: 0.0425
height: 0.133
mass: 0.2
grip_width: 0.03
