"""Fit splats to pictures of a scan, by gradient descent through a differentiable renderer. Needs Numba."""
