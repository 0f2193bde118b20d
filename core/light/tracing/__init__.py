"""Trace rays from the scans through the CG and the stand-ins, for the shadows and lamplight that fall on scans."""
