"""Measuring the level in a transparent cup, and pouring to it."""
