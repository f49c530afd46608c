"""Per robot: its scenarios, and the URDF built from its default parameters."""
