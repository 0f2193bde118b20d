"""A scan to a coloured mesh: draw it from many sides, fuse the depths, find the surface, colour it and decimate it."""
