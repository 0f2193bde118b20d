"""From the scans' colours, which are made for a display, to the scene-linear light that a view transform shows so."""
