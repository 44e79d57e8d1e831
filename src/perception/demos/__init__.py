"""Demos: a skill's graph on the simulator, watched over DDS and scored against the simulator's log."""
