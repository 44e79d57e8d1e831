"""Glasses of water, traced with real refraction: training data, and a stand-in for the camera."""
