"""The ways in which a shot's camera maps space to pixels."""
