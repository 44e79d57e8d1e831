"""The arm layer: kinematics, trajectories, the safety gate, and how skills are run."""
