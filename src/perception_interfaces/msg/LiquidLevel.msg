# The stamp and frame of the image that was measured. Whatever is unknown is NaN.
std_msgs/Header header
# 0 at the cup's inner bottom, 1 at its rim, by height.
float64 fill
# The surface at the cup's front wall, in pixels from the top of the image.
float64 surface_row
# x0, y0, x1, y1 in pixels.
float64[4] cup_box
# 0 to 1. A pour ignores levels under 0.5.
float64 confidence
# The image has the same pixels as the one before it, as a frozen camera's do.
bool repeated
# The rim and the inner bottom, at the front wall like surface_row.
float64 rim_row
float64 bottom_row
# In metres, in the header's frame. They rest on the depth of the table around the cup, never on depth through it.
geometry_msgs/Point rim_centre
float64 rim_radius
float64 cup_height
# Why those three are unknown; empty when they are known.
string why_unplaced
