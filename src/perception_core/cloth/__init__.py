"""Naming the state of a cloth from one camera frame."""
