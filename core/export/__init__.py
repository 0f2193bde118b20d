"""Splats to files, by way of the formats: fitted to each, reduced, or in levels for streaming."""
