"""Probes: pictures of the scans, from which a ray that meets a stand-in takes its colour."""
