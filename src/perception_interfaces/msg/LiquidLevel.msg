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
