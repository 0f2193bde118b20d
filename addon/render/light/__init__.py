"""Put the scans in the light of the scene: stand-ins for Cycles and EEVEE to meet, and a world for EEVEE."""
