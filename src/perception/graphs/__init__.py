"""Which nodes each launch file starts. `ros2 launch` imports this outside the venv: no pip dependencies."""
