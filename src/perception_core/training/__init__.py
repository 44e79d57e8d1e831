"""The training loop and export that all skills share. Needs the `train` extra."""
