"""A stand-in for each scan: opaque quads that cast its shadows and tell rays where its surfaces are."""
