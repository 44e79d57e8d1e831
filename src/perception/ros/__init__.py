"""What nodes share: the base class, conversions, and clients for cameras and arms."""
