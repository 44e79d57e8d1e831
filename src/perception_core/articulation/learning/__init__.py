"""From one demonstration to a task."""
