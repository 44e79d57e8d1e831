"""Camera images: decoding, regions and profiles."""
