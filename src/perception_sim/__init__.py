"""Simulated stand-ins for cameras and arms, and synthetic data sets."""
