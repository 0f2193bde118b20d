"""A drawn frame, and its images as files. None of it needs Numba."""
