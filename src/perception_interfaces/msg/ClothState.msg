# The stamp and frame of the image that was classified.
std_msgs/Header header
# S1 to S10, or unknown when the image shows no cloth.
string state
# The state in words.
string description
# 0 to 1.
float32 confidence
# Of S1 to S10, in that order.
float32[10] probabilities
