"""The simulator node's stand-ins for drivers."""
