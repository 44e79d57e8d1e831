"""Inverse kinematics as an optimisation over a list of terms."""
