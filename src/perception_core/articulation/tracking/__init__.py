"""Follows markers and moving parts through an RGB-D recording."""
