"""The pouring skill."""
