"""Sheets: three see-through surfaces that lie where a picture's scans do, and hold out as much of what is behind.

With them in its scene, an engine puts scans in order with anything that it can render, and says how much of each shows.
"""
