"""The steps in which `layout` stores numbers. The GPU fill's GLSL decodes them too, so this needs no Numba."""

COLOUR_STEPS = 2048  # for each unit, so colours span +-16
OPACITY_STEPS = 720  # for the root of 1, so that the highest opacity fits in 10 bits
LEAST_EXPONENT = -54  # shapes span 2e-12 to 2e7
LEAST_HARMONIC_STEP = 100 << 23  # the bits of 2 ** -27; each code is an eighth of an octave more
