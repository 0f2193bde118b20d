"""The light that scans and CG give each other.

`stand_in/` and `probes/` let another renderer's rays meet the scans. `tracing/` finds how CG and lamps change them.
"""
