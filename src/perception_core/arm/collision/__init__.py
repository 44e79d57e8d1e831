"""The arm as spheres, and their distances to each other, to shapes and to point clouds."""
