"""What can be done to a scan. Blender's own process imports this, so only modules that say so need Numba."""
