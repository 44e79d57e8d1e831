"""Simulated cloth: physics, manipulation scripts, rendering and data sets."""
