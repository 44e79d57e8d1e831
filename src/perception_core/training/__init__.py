"""The training loop, augmentation and export that all skills share. Needs the `train` extra."""
