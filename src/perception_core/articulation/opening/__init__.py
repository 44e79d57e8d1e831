"""Open a new object by a learned task."""
