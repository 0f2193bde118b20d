"""Changes to splats, baked into new arrays."""
